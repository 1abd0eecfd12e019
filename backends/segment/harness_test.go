package segment_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/segment"
	"idmint/backends/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const horizon = 10 * time.Minute

var (
	wholeLane = backends.Lane{Count: 1, Block: 1}
	one       = segment.Want{Units: 1, Size: 1, Integers: true}
	errDown   = backends.Unavailable(errors.New("the store is down"))
)

// fatal is what testing.T and rapid.T share.
type fatal interface {
	Helper()
	Fatal(args ...any)
}

func check(t fatal, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is Sequences on a real store, with its own clocks and faults between the two.
type node struct {
	*segment.Sequences
	store             *store.Store
	uptime, wall      atomic.Int64
	down, loseAnswers atomic.Bool
	delay             time.Duration
	cluster           *cluster
}

func (n *node) EditAll(ctx context.Context, edits []backends.Edit) []error {
	time.Sleep(n.delay)
	errs := make([]error, len(edits))
	if !n.down.Load() {
		errs = n.store.EditAll(ctx, edits)
	}
	for i := range errs {
		if n.down.Load() || n.loseAnswers.Load() {
			errs[i] = errDown
		}
	}
	return errs
}

// cluster stands in for the heartbeat: it hands every change to every node.
type cluster struct {
	store *store.Store
	nodes []*node
	seen  int64
}

func (c *cluster) Alone() bool { return len(c.nodes) == 1 }

func (c *cluster) AwaitObeyed(ctx context.Context, _ int64) error {
	changes, err := c.store.Changes(ctx, c.seen)
	for _, n := range c.nodes {
		n.Redefine(changes)
	}
	if len(changes) > 0 {
		c.seen = changes[len(changes)-1].Revision
	}
	return err
}

func (c *cluster) start(tune ...func(*segment.Options)) *node {
	n := &node{store: c.store, cluster: c}
	options := segment.Options{
		Store: n, Cluster: c, Lane: wholeLane, Horizon: horizon, MaxKeys: 1000, AutoCreate: true, Log: zap.NewNop(),
		Defaults: func(string) (int64, bool) { return 0, false },
		Wall:     func() time.Time { return time.Unix(n.wall.Load(), 0) },
		Uptime:   func() time.Duration { return time.Duration(n.uptime.Load()) },
	}
	for _, change := range tune {
		change(&options)
	}
	n.Sequences = segment.New(options)
	c.nodes = append(c.nodes, n)
	return n
}

func (n *node) Read(ctx context.Context, ids ...backends.MarkID) ([]backends.Mark, error) {
	return n.store.Read(ctx, ids...)
}

func (*node) Shared() bool { return true }

// crash loses all that the node holds.
func (n *node) crash() {
	n.Settle()
	for i, other := range n.cluster.nodes {
		if other == n {
			n.cluster.nodes = append(n.cluster.nodes[:i:i], n.cluster.nodes[i+1:]...)
		}
	}
}

func (n *node) stop() {
	n.Close(context.Background())
	n.crash()
}

func (n *node) draw(key string, want segment.Want) (segment.Drawn, error) {
	if drawn := (segment.Drawn{}); n.TryDraw([]byte(key), want, &drawn) {
		return drawn, nil
	}
	return n.Draw(context.Background(), []byte(key), want, nil)
}

func (n *node) incr(t fatal, key string) int64 {
	t.Helper()
	drawn, err := n.draw(key, one)
	check(t, err)
	return drawn.Ranges[0].First
}

func (n *node) texts(t fatal, key string, count int64) (texts []string) {
	t.Helper()
	drawn, err := n.draw(key, segment.Want{Units: 1, Size: count})
	check(t, err)
	for _, number := range drawn.Form.Numbers(nil, drawn.Ranges) {
		texts = append(texts, string(drawn.Form.Append(nil, number)))
	}
	return texts
}

func (n *node) info(t fatal, key string) segment.Info {
	t.Helper()
	n.Settle()
	info, err := n.Info(context.Background(), key)
	check(t, err)
	return info
}
