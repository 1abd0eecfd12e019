package snowflake

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"idmint/backends"
)

// shortageMemory is how long a node believes that no worker ID is free before it looks again.
const shortageMemory = 250 * time.Millisecond

// shortageError says that every worker ID is reserved.
type shortageError struct {
	workers     int64
	seen, until time.Time // until is the lowest ceiling
}

func (e *shortageError) Error() string {
	return fmt.Sprintf("no worker ID is free: all %d that this node may use are reserved until %s or later, and its clock says %s; "+
		"wait, stop another node, widen the range or correct the clock", e.workers, rfc3339(e.until), rfc3339(e.seen))
}

// take leases up to count more workers, the lowest free ones. The rows thus stay
// as few as the workers that were ever held at once, however wide the range is.
func (g *Generator) take(ctx context.Context, count int, now time.Time) error {
	if s := g.shortage; s != nil && now.Before(s.until) && now.Sub(s.seen) < shortageMemory {
		return backends.Unavailable(s)
	}
	g.shortage = nil
	if err := g.definition.checkLane(g.Lane); err != nil {
		return err
	}
	if g.doubtful != nil {
		if taken, err := g.attempt(ctx, g.doubtful, now); taken || err != nil {
			return err
		}
	}
	ceilings, err := g.ceilings(ctx)
	if err != nil {
		return err
	}
	lowest := g.definition.ticks()
	for i := int64(0); i < g.candidates.count && count > 0; i++ {
		id := g.candidates.first + i*g.candidates.step
		if ceilings[id] > g.definition.tickAt(now) || g.dial.holds(id) {
			lowest = min(lowest, ceilings[id])
			continue
		}
		taken, err := g.attempt(ctx, g.newWorker(id), now)
		if err != nil {
			return err
		}
		if taken {
			count--
		} else {
			lowest = min(lowest, g.endAfter(now, shortestSpan))
		}
	}
	if count > 0 {
		g.shortage = &shortageError{g.candidates.count, now, g.definition.startOf(lowest)}
		return backends.Unavailable(g.shortage)
	}
	return nil
}

func (g *Generator) attempt(ctx context.Context, w *worker, now time.Time) (taken bool, err error) {
	g.doubtful = w
	if err = g.reserve(ctx, w, now); err != nil && !errors.Is(err, errTaken) {
		return false, err
	}
	g.doubtful = nil
	return err == nil, nil
}

func (g *Generator) workerMarks() backends.MarkID { return backends.WorkerMarks.With(g.name + ":") }

func (g *Generator) newWorker(id int64) *worker {
	mark := g.workerMarks().With(strconv.FormatInt(id, 10))
	return &worker{id: id, lease: &lease{store: g.Store, layout: g.definition.Layout, mark: mark}}
}

// ceilings returns the first free tick of each worker that has a row.
func (g *Generator) ceilings(ctx context.Context) (map[int64]int64, error) {
	marks, err := g.Store.List(ctx, g.workerMarks())
	if err != nil {
		return nil, err
	}
	ceilings := make(map[int64]int64, len(marks))
	for _, mark := range marks {
		number, _ := mark.ID.Under(g.workerMarks())
		// What is no number belongs to a generator whose name starts with this one's and a colon.
		if id, err := strconv.ParseInt(number, 10, 64); err == nil {
			ceilings[id] = g.definition.tickAbove(mark.Value)
			g.noteRecorded(mark.Issued)
		}
	}
	return ceilings, nil
}
