package snowflake

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"idmint/backends"
)

const (
	shortestSpan = 10 * time.Second
	// A node holds at most maxWorkers of a generator's worker IDs, and at most one in workerShare.
	maxWorkers  = 8
	workerShare = 16
	// idleAfter is how long an extra worker stays unused before it goes back.
	idleAfter = 5 * time.Second
)

var errUncompared = backends.Unavailable(errors.New("this node has not yet compared its clock with the store's"))

// upkeep is the state of a generator's dealings with the store. Holding tending guards it,
// and is enough to read the dial's workers and their grants: a change needs mu as well.
type upkeep struct {
	tending  *semaphore.Weighted
	doubtful *worker // a take that may have been committed; it is tried again before any other
	shortage *shortageError
}

// span returns how far ahead a node reserves. A crash wastes no more of a
// worker's time than the process ran, and an old node outlasts an outage.
func span(uptime, horizon time.Duration) time.Duration {
	return max(shortestSpan, min(uptime, horizon))
}

func (g *Generator) mostWorkers() int {
	if g.definition.WorkerLowest {
		return 1 // a second worker's IDs would fall between the first one's
	}
	return int(max(1, min(maxWorkers, g.candidates.count/workerShare)))
}

// tend renews the leases that are due, and takes the workers that are wanted, up to most.
func (g *Generator) tend(ctx context.Context, most int) error {
	if err := g.tending.Acquire(ctx, 1); err != nil {
		return backends.Unavailable(err)
	}
	defer g.tending.Release(1)
	held, wanted := g.holdings()
	if wanted == 0 {
		return nil
	}
	now, err := g.trustedNow()
	if err != nil {
		return err
	}
	for _, w := range held {
		if err := g.renew(ctx, w, now); err != nil {
			return err
		}
	}
	held, wanted = g.holdings()
	missing := min(wanted, most) - len(held)
	if missing <= 0 {
		return nil
	}
	err = g.take(ctx, missing, now)
	if _, short := errors.AsType[*shortageError](err); short && len(g.dial.workers) > 0 {
		return nil // it serves, only more slowly
	}
	return err
}

func (g *Generator) holdings() (held []*worker, wanted int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.dial.workers), g.wanted
}

// trustedNow returns the time, unless it must not be written as a ceiling.
func (g *Generator) trustedNow() (time.Time, error) {
	if g.Store.Shared() && !g.Clock.Compared() {
		return time.Time{}, errUncompared
	}
	if err := g.Clock.Skew(); err != nil {
		return time.Time{}, err
	}
	now := g.Clock.Now() // only now: the first comparison that succeeds may set the clock back
	err := g.definition.checkTime(now)
	if g.definition.tickAt(now) < 0 {
		err = backends.Unavailable(err)
	}
	return now, err
}

// endAfter returns where a grant must end to serve bursts for this long.
func (g *Generator) endAfter(now time.Time, span time.Duration) int64 {
	d := g.definition
	return min(d.tickAt(now.Add(span+d.lead()))+1, d.ticks())
}

// renew extends a grant that has less than three quarters of the span left.
func (g *Generator) renew(ctx context.Context, w *worker, now time.Time) error {
	if w.grant.end >= g.endAfter(now, g.span()/4*3) {
		return nil
	}
	err := g.reserve(ctx, w, now)
	if !errors.Is(err, errTaken) {
		return err
	}
	g.Log.Warn("another process took a worker ID whose lease had run out", zap.String("generator", g.name), zap.Int64("worker", w.id))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dial.remove(w)
	return nil
}

// reserve takes or renews a worker, and lets the dial use the result.
func (g *Generator) reserve(ctx context.Context, w *worker, now time.Time) error {
	granted, err := w.lease.reserve(ctx, w.grant, now, g.endAfter(now, g.span()))
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	w.grant = granted
	if !g.dial.holds(w.id) {
		w.takenAt = now
		g.dial.add(w)
	}
	return nil
}

// shed gives back the extra workers that are idle. Each tick uses the lowest
// worker first, so the higher ones are idle unless the load needs them.
func (g *Generator) shed(ctx context.Context) error {
	return g.giveBack(ctx, func() (idle []*worker) {
		since := g.Clock.Now().Add(-idleAfter)
		for i, w := range g.dial.workers {
			if i > 0 && w.takenAt.Before(since) && g.definition.startOf(w.unused).Before(since) {
				idle = append(idle, w)
			}
		}
		if len(idle) > 0 || g.saturatedAt.Before(since) {
			g.wanted = min(g.wanted, max(1, len(g.dial.workers)-len(idle)))
		}
		return idle
	})
}

// close stops the generator and gives back all that it did not use.
func (g *Generator) close(ctx context.Context) error {
	return g.giveBack(ctx, func() []*worker {
		g.closed, g.wanted = true, 0
		all := slices.Clone(g.dial.workers)
		if g.doubtful != nil {
			all = append(all, g.doubtful)
		}
		return all
	})
}

// giveBack releases the workers that choose returns. They leave the dial first,
// because a release that seems to fail may still be committed.
func (g *Generator) giveBack(ctx context.Context, choose func() []*worker) error {
	if err := g.tending.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.tending.Release(1)
	g.mu.Lock()
	chosen := choose()
	for _, w := range chosen {
		g.dial.remove(w)
	}
	g.mu.Unlock()
	for _, w := range chosen {
		if err := w.lease.release(ctx, w.unused); err != nil {
			return err
		}
	}
	return nil
}
