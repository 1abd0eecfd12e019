package snowflake

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"idmint/backends"
)

const (
	keeperInterval = 250 * time.Millisecond
	// keeperWidth is how many generators are tended at once, so that they share commits.
	keeperWidth = 64
	// A layout's end is logged every warningInterval from warningNotice before it.
	warningNotice   = 365 * 24 * time.Hour
	warningInterval = 24 * time.Hour
	// behindWarning is how far behind the wall clock must be to be logged.
	behindWarning = time.Second
)

// keeper is what Run remembers between rounds.
type keeper struct {
	*Generators
	loaded, behind, failing bool
	warnedAt                map[*Generator]time.Time
}

func newKeeper(s *Generators) keeper {
	return keeper{Generators: s, warnedAt: map[*Generator]time.Time{}}
}

// Run renews, takes and returns worker IDs in the background until ctx ends.
func (s *Generators) Run(ctx context.Context) {
	k := newKeeper(s)
	ticker := time.NewTicker(keeperInterval)
	defer ticker.Stop()
	for {
		k.round(ctx)
		select {
		case <-ticker.C:
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (e *environment) wakeKeeper() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Close refuses further draws and lowers each ceiling to the last tick used.
func (s *Generators) Close(ctx context.Context) error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	return forEach(s.all(), func(g *Generator) error { return g.close(ctx) })
}

func forEach(generators []*Generator, do func(*Generator) error) error {
	var group errgroup.Group
	group.SetLimit(keeperWidth)
	for _, g := range generators {
		group.Go(func() error { return do(g) })
	}
	return group.Wait()
}

func (k *keeper) round(ctx context.Context) {
	k.loaded = k.loaded || k.load(ctx) == nil
	var inUse []*Generator
	for _, g := range k.all() {
		k.warnOfEnd(g)
		if _, wanted := g.holdings(); wanted > 0 && k.Clock.Now().Before(g.definition.Ends()) {
			inUse = append(inUse, g)
		}
	}
	err := forEach(inUse, func(g *Generator) error { return g.keep(ctx) })
	if err != nil && !k.failing && k.loaded && ctx.Err() == nil {
		k.Log.Warn("cannot lease snowflake worker IDs; trying again", zap.Error(err))
	}
	k.failing = err != nil
	k.warnOfClock()
}

func (g *Generator) keep(ctx context.Context) error {
	err := g.tend(ctx, maxWorkers)
	if shedErr := g.shed(ctx); err == nil {
		return shedErr
	}
	return err
}

// load learns the stored generators, so that one that is about to end is reported even if nobody draws from it.
func (k *keeper) load(ctx context.Context) error {
	marks, err := k.Store.List(ctx, backends.GeneratorMarks)
	for _, mark := range marks {
		if d, err := parseDefinition(mark); err == nil { // a draw reports the damage
			name, _ := mark.ID.Under(backends.GeneratorMarks)
			k.remember(name, d)
		}
	}
	return err
}

func (k *keeper) warnOfEnd(g *Generator) {
	now, ends := k.Clock.Now(), g.definition.Ends()
	if ends.Sub(now) < warningNotice && now.Sub(k.warnedAt[g]) >= warningInterval {
		k.warnedAt[g] = now
		k.Log.Warn("a snowflake layout ends within a year, or has ended; move its users to a new generator",
			zap.String("generator", g.name), zap.Time("ends", ends))
	}
}

func (k *keeper) warnOfClock() {
	behind := k.clockBehind()
	if behind > behindWarning && !k.behind {
		k.Log.Warn("the wall clock is behind the last recorded time; snowflakes stay unique", zap.Duration("behind", behind))
	}
	k.behind = behind > behindWarning
}
