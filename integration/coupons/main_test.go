// Package coupons_test checks coupons from outside, through the built binary.
package coupons_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// user sends commands as a person types them: words with spaces between, then any further arguments.
type user struct {
	t      *testing.T
	client *redis.Client
}

func connect(t *testing.T, node *testenv.Node) user { return user{t, node.Client()} }

// eachStore runs test on a fresh node with each kind of store.
func eachStore(t *testing.T, test func(t *testing.T, u user)) {
	t.Helper()
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, store []string) { test(t, connect(t, testenv.StartNode(t, store...))) })
}

// cluster starts nodes on one new MySQL database.
func cluster(t *testing.T, nodes int, args ...string) []user {
	t.Helper()
	args = append(args, "--mysql", testenv.MySQL(t).DSN)
	users := make([]user, nodes)
	for i := range users {
		users[i] = connect(t, testenv.StartNode(t, args...))
	}
	return users
}

func arguments(command string, more []any) (args []any) {
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	return append(args, more...)
}

func (u user) do(command string, more ...any) *redis.Cmd {
	return u.client.Do(u.t.Context(), arguments(command, more)...)
}

// say returns a reply as text: "nil", "-" and an error, or the value.
func (u user) say(command string, more ...any) string {
	switch value, err := u.do(command, more...).Result(); {
	case errors.Is(err, redis.Nil):
		return "nil"
	case err != nil:
		return "-" + err.Error()
	default:
		return fmt.Sprint(value)
	}
}

// expect checks a reply. For an error, want is its kind and then any part of its text.
func (u user) expect(want, command string, more ...any) {
	u.t.Helper()
	got := u.say(command, more...)
	kind, part, _ := strings.Cut(want, " ")
	if got != want && (!strings.HasPrefix(want, "-") || !strings.HasPrefix(got, kind+" ") || !strings.Contains(got, part)) {
		u.t.Errorf("%s %.80q answered %.200q; want %q", command, fmt.Sprint(more...), got, want)
	}
}

func (u user) fields(command string, more ...any) map[string]string {
	u.t.Helper()
	return testenv.Fields(u.t, u.client, arguments(command, more)...)
}

// expectFields checks some fields of a map, given as "name=value name=value".
func (u user) expectFields(want, command string, more ...any) {
	u.t.Helper()
	got := u.fields(command, more...)
	for pair := range strings.FieldsSeq(want) {
		name, value, _ := strings.Cut(pair, "=")
		if have, ok := got[name]; !ok || have != value {
			u.t.Errorf("%s %v answered %v; want %s", command, more, got, pair)
		}
	}
}

func (u user) text(command string, more ...any) string {
	u.t.Helper()
	text, err := u.do(command, more...).Text()
	must(u.t, err)
	return text
}

func (u user) list(command string, more ...any) []string {
	u.t.Helper()
	list, err := u.do(command, more...).StringSlice()
	must(u.t, err)
	return list
}

// settled waits until a batch is neither queued nor loading, and returns its state.
func (u user) settled(id string) (state string) {
	u.t.Helper()
	testenv.Eventually(u.t, "batch "+id+" has settled", func() bool {
		state = u.fields("COUPON.BATCH", id)["state"]
		return state != "queued" && state != "loading"
	})
	return state
}

// generate makes a batch, waits until it is live and returns its ID.
func (u user) generate(args string, more ...any) string {
	u.t.Helper()
	id := u.fields("COUPON.GENERATE "+args, more...)["id"]
	if state := u.settled(id); state != "live" {
		u.t.Fatalf("COUPON.GENERATE %s ended as %v", args, u.fields("COUPON.BATCH", id))
	}
	return id
}

// drain pops a pool empty.
func (u user) drain(pool string) (codes []string) {
	u.t.Helper()
	for {
		popped := u.list("SPOP", pool, 10_000)
		if len(popped) == 0 {
			return codes
		}
		codes = append(codes, popped...)
	}
}

// numbered returns codes in ascending order.
func numbered(prefix string, count int) (codes []any) {
	for n := range count {
		codes = append(codes, fmt.Sprintf("%s%05d", prefix, n))
	}
	return codes
}

func expectDistinct(t *testing.T, codes []string, want int) {
	t.Helper()
	distinct := map[string]bool{}
	for _, code := range codes {
		distinct[code] = true
	}
	if len(codes) != want || len(distinct) != want {
		t.Errorf("got %d codes, %d of them distinct; want %d", len(codes), len(distinct), want)
	}
}

func isTryAgain(err error) bool { return redis.HasErrorPrefix(err, "TRYAGAIN") }

// patiently sends a command that is safe to repeat until the answer is not TRYAGAIN, which a busy machine can cause.
func (u user) patiently(command string, more ...any) *redis.Cmd {
	const attempts = 30
	reply := u.do(command, more...)
	for n := 1; n < attempts && isTryAgain(reply.Err()); n++ {
		reply = u.do(command, more...)
	}
	return reply
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
