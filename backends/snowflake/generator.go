package snowflake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"idmint/backends"
)

const (
	// longestDraw bounds a draw's count by the time that the layout needs to yield it.
	longestDraw = time.Minute
	// longestSleep lets a draw that waits for the next tick notice a new worker.
	longestSleep = 10 * time.Millisecond
)

var (
	errClosed   = backends.Unavailable(errors.New("the node is stopping"))
	errNoWorker = backends.Unavailable(errors.New("the store did not lease a worker ID in time"))
)

// Generator issues the IDs of one name on this node.
type Generator struct {
	*environment
	name       string
	definition Definition
	candidates workerSet
	issued     atomic.Uint64
	line       *semaphore.Weighted // draws that must wait take turns, so a large one starves nobody
	upkeep

	mu          sync.Mutex
	dial        dial
	waiting     int // draws in line
	wanted      int // workers; zero until the generator is used
	saturatedAt time.Time
	closed      bool
}

func newGenerator(env *environment, name string, d Definition) *Generator {
	return &Generator{
		environment: env,
		name:        name,
		definition:  d,
		candidates:  d.workersIn(env.Lane),
		line:        semaphore.NewWeighted(1),
		upkeep:      upkeep{tending: semaphore.NewWeighted(1)},
		dial:        newDial(d, env.Random),
	}
}

// CheckCount refuses a draw that the layout would need more than a minute for.
func (g *Generator) CheckCount(count int64) error {
	d := g.definition
	ticks := max(1, (longestDraw.Milliseconds()+d.LeadMS)/d.TickMS)
	if most := min(d.sequences(), backends.MaxDraw) * int64(g.mostWorkers()) * ticks; count > most {
		return fmt.Errorf("this layout yields at most %d IDs a minute: ask for fewer, or use one with more sequence bits", most)
	}
	return nil
}

// Draw appends count rising IDs to runs. It waits rather than run further ahead
// of the clock than the lead. With an error it returns the IDs that it got before.
func (g *Generator) Draw(ctx context.Context, runs []Run, count int64) ([]Run, error) {
	for count > 0 {
		run, _, err := g.try(count, false)
		if run.Count == 0 && err == nil {
			run, err = g.await(ctx, count)
		}
		if err != nil {
			return runs, err
		}
		g.issued.Add(uint64(run.Count))
		runs, count = append(runs, run), count-run.Count
	}
	return runs, nil
}

// try returns up to count IDs if there are any now. If not, and it is this draw's
// turn, pause is how long the clock needs, or zero if a lease is what is missing.
func (g *Generator) try(count int64, myTurn bool) (run Run, pause time.Duration, err error) {
	if err := g.Clock.Skew(); err != nil {
		return Run{}, 0, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return Run{}, 0, errClosed
	}
	if g.waiting > 0 && !myTurn {
		return Run{}, 0, nil
	}
	now := g.Clock.Now()
	run, tick := g.dial.next(now, count)
	if run.Count > 0 || !myTurn {
		return run, 0, nil
	}
	if tick >= g.definition.ticks() {
		return Run{}, 0, g.definition.spent()
	}
	g.wanted = max(g.wanted, 1)
	if pause = g.definition.startOf(tick).Sub(now) - g.definition.lead(); pause <= 0 || len(g.dial.workers) == 0 {
		return Run{}, 0, nil
	}
	g.saturatedAt = now
	g.askForMoreWorkers()
	return Run{}, pause, nil
}

// askForMoreWorkers has the workers doubled in the background. The caller holds mu.
func (g *Generator) askForMoreWorkers() {
	if more := min(2*len(g.dial.workers), g.mostWorkers()); more > g.wanted {
		g.wanted = more
		g.wakeKeeper()
	}
}

// await joins the line and returns the first IDs that it can get.
func (g *Generator) await(ctx context.Context, count int64) (Run, error) {
	deadline := time.Now().Add(backends.Patience)
	g.addWaiting(1)
	defer g.addWaiting(-1)
	if err := g.line.Acquire(ctx, 1); err != nil {
		return Run{}, backends.Unavailable(err)
	}
	defer g.line.Release(1)
	for {
		run, pause, err := g.try(count, true)
		switch {
		case run.Count > 0 || err != nil:
			return run, err
		case pause > backends.Patience:
			err = backends.Unavailable(fmt.Errorf("this tick's IDs are used up; the next tick starts in %s", pause.Round(time.Millisecond)))
		case pause > 0:
			err = sleep(ctx, min(pause, longestSleep))
		default:
			err = g.leaseBy(ctx, deadline)
		}
		if err != nil {
			return Run{}, err
		}
	}
}

func (g *Generator) addWaiting(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting += n
}

// leaseBy does the keeper's work for a draw that cannot go on without it.
func (g *Generator) leaseBy(ctx context.Context, deadline time.Time) error {
	if !time.Now().Before(deadline) {
		return errNoWorker
	}
	// The store would take a deadline that passes for its own failure, however little time was left.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(time.Until(deadline), cancel).Stop()
	err := g.tend(ctx, 1)
	if shortage, ok := errors.AsType[*shortageError](err); ok {
		if pause := shortage.until.Sub(g.Clock.Now()); pause < time.Until(deadline) {
			err = sleep(ctx, max(time.Millisecond, min(pause, shortageMemory)))
		}
	}
	if errors.Is(err, context.Canceled) {
		return errNoWorker
	}
	return err
}

func sleep(ctx context.Context, pause time.Duration) error {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return backends.Unavailable(ctx.Err())
	}
}
