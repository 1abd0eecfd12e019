package ops_test

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"idmint/testenv"
)

// startHAProxy runs the shipped config, with only its addresses changed, and returns its address.
func startHAProxy(t *testing.T, nodes []*testenv.Node) string {
	t.Helper()
	addr, config := testenv.FreeAddr(t), shipped(t, "deploy/haproxy.cfg")
	swap := func(from, to string) {
		wantTexts(t, config, from)
		config = strings.Replace(config, from, to, 1)
	}
	swap("bind :6379", "bind "+addr)
	for i, node := range nodes {
		swap(fmt.Sprintf("192.0.2.%d:6389 port 6390", i+1), node.Addr+" port "+testenv.Port(node.HTTPAddr))
	}
	proxy := testenv.Start(t, exec.Command(testenv.Program(t, "haproxy"), "-db", "-f", tempFile(t, "haproxy.cfg", config)))
	proxy.WaitUntil(t, func() bool { return testenv.Listening(addr) })
	return addr
}

// application draws IDs through go-redis with its default settings, and keeps them all.
type application struct {
	client *redis.Client
	rounds atomic.Int64
	mu     sync.Mutex
	ids    []string
}

func (a *application) draw(ctx context.Context) error {
	const depth = 8
	single, err := a.client.Incr(ctx, "orders").Result()
	if err != nil {
		return err
	}
	replies, err := a.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for range depth {
			pipe.Do(ctx, "INCR", "orders")
			pipe.Do(ctx, "SNOWFLAKE.NEXT")
		}
		pipe.Do(ctx, "SEQ.NEXT", "invoices")
		return nil
	})
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ids = append(a.ids, fmt.Sprint("INCR ", single))
	for _, reply := range replies {
		a.ids = append(a.ids, fmt.Sprint(reply.Args()[0], " ", reply.(*redis.Cmd).Val()))
	}
	a.rounds.Add(1)
	return nil
}

func TestRollingRestartBehindHAProxyRepeatsNothingAndFailsNothing(t *testing.T) {
	const clients, roundsBetweenRestarts = 8, 200
	dsn := testenv.MySQL(t).DSN
	nodes := make([]*testenv.Node, 3)
	for i := range nodes {
		nodes[i] = testenv.StartNode(t, "--mysql", dsn, "--drain-delay", "2s")
	}
	do(t, nodes[0], "SEQ.CREATE invoices STRICT")
	app := &application{client: redis.NewClient(&redis.Options{Addr: startHAProxy(t, nodes)})}
	defer app.client.Close()

	var finished atomic.Bool
	load, ctx := errgroup.WithContext(t.Context())
	for range clients {
		load.Go(func() (err error) {
			for err == nil && !finished.Load() {
				err = app.draw(ctx)
			}
			return err
		})
	}
	makeProgress := func() {
		goal := app.rounds.Load() + roundsBetweenRestarts
		testenv.Eventually(t, "the load to go on", func() bool { return ctx.Err() != nil || app.rounds.Load() >= goal })
	}
	for _, node := range nodes {
		makeProgress()
		testenv.Eventually(t, "the node to carry some of the load", func() bool {
			return ctx.Err() != nil || !strings.Contains(wantStatus(t, node.HTTPAddr, "/metrics", http.StatusOK), `{scheme="snowflake"} 0`)
		})
		node.Stop(t)
		node.Restart(t)
	}
	makeProgress()
	finished.Store(true)
	if err := load.Wait(); err != nil {
		t.Fatalf("an error reached the application: %v", err)
	}

	drawn := len(app.ids)
	slices.Sort(app.ids)
	if distinct := len(slices.Compact(app.ids)); distinct != drawn {
		t.Fatalf("%d of %d IDs are repeats", drawn-distinct, drawn)
	}
	t.Logf("%d IDs, all distinct", drawn)
}
