// Package load runs clients that record every reply in a history.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"idmint/integration/faults/history"
	"idmint/testenv"
)

// Load is a set of clients. TRYAGAIN and a broken connection count as failed draws;
// any other error, and a nil, fail the test.
type Load struct {
	t        testing.TB
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	clients  []*client
	series   []*history.Series
	setbacks atomic.Int64
}

// New returns a load without clients. It stops with the test.
func New(t testing.TB) *Load {
	l := &Load{t: t}
	l.ctx, l.cancel = context.WithCancel(t.Context())
	t.Cleanup(l.Wait)
	return l
}

// Start runs one client for each work against node.
func (l *Load) Start(node *testenv.Node, works ...Work) {
	for _, work := range works {
		c := &client{Work: work, addr: node.Addr}
		l.clients = append(l.clients, c)
		if !slices.Contains(l.series, work.Series) {
			l.series = append(l.series, work.Series)
		}
		l.running.Go(func() { l.run(c) })
	}
}

func (l *Load) run(c *client) {
	defer c.close()
	for round := 0; l.ctx.Err() == nil && (c.Rounds == 0 || round < c.Rounds); round++ {
		served, err := c.round(l.t.Context())
		switch {
		case c.Drains && errors.Is(err, errEmpty):
			return
		case err != nil:
			l.t.Errorf("%s on %s: %v", c.Command, c.addr, err)
			l.setbacks.Add(1)
			time.Sleep(time.Second)
		case served:
			c.served.Add(1)
			time.Sleep(c.Pause)
		default:
			l.setbacks.Add(1)
			time.Sleep(max(c.Pause, retryPause))
		}
	}
}

// AwaitService waits until every client has been served a pipeline that it sent after this call.
func (l *Load) AwaitService() {
	l.t.Helper()
	goals := make([]int64, len(l.clients))
	for i, c := range l.clients {
		goals[i] = c.served.Load() + 2
	}
	for i, c := range l.clients {
		testenv.Eventually(l.t, fmt.Sprintf("%s to be served on %s", c.Command, c.addr),
			func() bool { return c.served.Load() >= goals[i] })
	}
}

// Setbacks returns how many pipelines were not served in full.
func (l *Load) Setbacks() int64 { return l.setbacks.Load() }

// Wait waits for clients whose work has an end.
func (l *Load) Wait() { l.running.Wait() }

// Stop lets each client finish its pipeline.
func (l *Load) Stop() {
	l.cancel()
	l.Wait()
}

// Check fails the test for each series that broke its promise, and returns how many IDs were given.
func (l *Load) Check() (ids int64) {
	l.t.Helper()
	for _, series := range l.series {
		if err := series.Check(); err != nil {
			l.t.Error(err)
		}
		given, _ := series.Totals()
		ids += given
	}
	return ids
}

// Finish waits for clients whose work has an end, and requires that they got ids IDs with no failure.
func (l *Load) Finish(ids int64) {
	l.t.Helper()
	l.Wait()
	if given := l.Check(); given != ids || l.Setbacks() != 0 {
		l.t.Fatalf("%d IDs were given and %d pipelines failed; want %d and none", given, l.Setbacks(), ids)
	}
}
