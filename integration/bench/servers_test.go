//go:build bench && linux

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

// server is a running idmint or Redis.
type server struct {
	name, addr string
	pids       []int
	client     *redis.Client
	node       *testenv.Node // nil for Redis
	dsn        string        // of the node's MySQL, if it has one
}

// rig starts the servers of one row, which stop when its test ends.
type rig struct {
	t     *testing.T
	cores cores
	// mysql serves all rows, and starts when the first asks for it.
	mysql func() *testenv.MySQLServer
}

// newRig returns a rig without a row.
func newRig(t *testing.T) rig {
	split := splitCores(t)
	return rig{cores: split, mysql: sync.OnceValue(func() (mysql *testenv.MySQLServer) {
		split.onServerCore(t, func() { mysql = startMySQL(t) })
		return mysql
	})}
}

// run gives a row its own test, if -rows selects it.
func (r rig) run(t *testing.T, name string, row func(rig)) {
	if rowFilter.MatchString(name) {
		t.Run(name, func(t *testing.T) {
			r.t = t
			row(r)
		})
	}
}

// installed returns the directory of programs that `make bench` has installed for name.
func installed(t *testing.T, name string) string {
	cache, err := os.UserCacheDir()
	check(t, err)
	dir := filepath.Join(cache, "idmint", name, "bin")
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("%v; `make bench` installs it with micromamba", err)
	}
	return dir
}

// startMySQL starts real MySQL, unless the environment names another server.
func startMySQL(t *testing.T) *testenv.MySQLServer {
	if os.Getenv("IDMINT_TEST_MYSQLD") == "" {
		t.Setenv("IDMINT_TEST_MYSQLD", filepath.Join(installed(t, "mysql"), "mysqld"))
	}
	return testenv.StartMySQL(t)
}

func startNode(t *testing.T, args ...string) server {
	node := testenv.StartNode(t, args...)
	return server{name: "idmint", addr: node.Addr, pids: []int{node.Pid()}, client: connect(t, redis.Options{Addr: node.Addr}), node: node}
}

func (r rig) newDatabase() *testenv.Database { return r.mysql().NewDatabase(r.t) }

func (r rig) embedded(args ...string) (s server) {
	r.cores.onServerCore(r.t, func() { s = startNode(r.t, args...) })
	return s
}

func (r rig) onMySQL(dsn string) server {
	s := r.embedded("--mysql", dsn)
	s.pids, s.dsn = append(s.pids, r.mysql().Pid()), dsn
	return s
}

func (r rig) onNewDatabase() server { return r.onMySQL(r.newDatabase().DSN) }

// redis starts one build: debian, or conda-forge's redis or valkey.
func (r rig) redis(build string, args ...string) server {
	program := testenv.Program(r.t, "redis-server")
	if build != "debian" {
		program = filepath.Join(installed(r.t, build), build+"-server")
	}
	var started *testenv.Redis
	r.cores.onServerCore(r.t, func() { started = testenv.StartRedisFrom(r.t, program, args...) })
	client := connect(r.t, redis.Options{Addr: started.Addr})
	info := client.InfoMap(r.t.Context(), "server")
	check(r.t, info.Err())
	name := "Redis " + info.Item("Server", "redis_version")
	if version := info.Item("Server", "valkey_version"); version != "" {
		name = "Valkey " + version
	}
	return server{name: name, addr: started.Addr, pids: []int{started.Pid()}, client: client}
}

func (r rig) redises(args ...string) (servers []server) {
	for _, build := range []string{"debian", "redis", "valkey"} {
		if peerFilter.MatchString(build) {
			servers = append(servers, r.redis(build, args...))
		}
	}
	if servers == nil {
		r.t.Fatal("-peers matches none of debian, redis and valkey")
	}
	return servers
}

// call is a command's words.
type call []string

func (c call) send(ctx context.Context, to redis.Pipeliner) *redis.Cmd {
	args := make([]any, len(c))
	for i, word := range c {
		args[i] = word
	}
	return to.Do(ctx, args...)
}

// do runs one command, which must succeed.
func (s server) do(ctx context.Context, t *testing.T, words ...string) *redis.Cmd {
	t.Helper()
	pipe := s.client.Pipeline()
	reply := call(words).send(ctx, pipe)
	if _, err := pipe.Exec(ctx); err != nil {
		t.Fatalf("%s: %s: %v", s.name, words[0], err)
	}
	return reply
}

// fields runs a command that answers with a map.
func (s server) fields(ctx context.Context, t *testing.T, words ...string) map[string]string {
	t.Helper()
	pairs, err := s.do(ctx, t, words...).Slice()
	check(t, err)
	fields := map[string]string{}
	for i := 0; i+1 < len(pairs); i += 2 {
		fields[fmt.Sprint(pairs[i])] = fmt.Sprint(pairs[i+1])
	}
	return fields
}

// generate makes a batch, waits until it is live and returns its ID.
func (s server) generate(ctx context.Context, t *testing.T, pool string, count int, options ...string) string {
	t.Helper()
	batch := s.fields(ctx, t, append(call{"COUPON.GENERATE", pool, strconv.Itoa(count)}, options...)...)
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for batch["state"] == "queued" || batch["state"] == "loading" {
		<-poll.C
		batch = s.fields(ctx, t, "COUPON.BATCH", batch["id"])
	}
	if batch["state"] == "failed" || batch["loaded"] != strconv.Itoa(count) {
		t.Fatalf("a batch of %d ended as %v", count, batch)
	}
	return batch["id"]
}

// stock puts count new codes into a pool.
func (s server) stock(ctx context.Context, t *testing.T, pool string, count int) {
	t.Helper()
	if s.node != nil {
		s.generate(ctx, t, pool, count)
		return
	}
	s.do(ctx, t, append(call{"SADD", pool}, randomCodes(count)...)...)
}

// issue returns count codes that have been generated and popped.
func (s server) issue(ctx context.Context, t *testing.T, pool string, count int) []string {
	t.Helper()
	s.stock(ctx, t, pool, count)
	codes, err := s.client.SPopN(ctx, pool, int64(count)).Result()
	check(t, err)
	return codes
}

// scanBatch passes each of a batch's codes to visit.
func (s server) scanBatch(ctx context.Context, t *testing.T, id string, visit func(code string)) {
	for cursor := "0"; ; {
		reply, err := s.do(ctx, t, "COUPON.SCAN", id, cursor, "COUNT", "10000").Slice()
		check(t, err)
		for _, entry := range reply[1].([]any) {
			visit(entry.([]any)[1].(string))
		}
		if cursor = fmt.Sprint(reply[0]); cursor == "0" {
			return
		}
	}
}
