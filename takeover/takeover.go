// Package takeover moves another system's counters into a running idmint server.
//
// idmint and the source never issue the same number, because:
//  1. A number is given to idmint only once the source can no longer lease it:
//     the source is stopped, or has committed a step past it.
//  2. A limit rises only together with the floor, which goes above all that the
//     source has leased. So no node can reach the numbers between two gaps.
//  3. Nothing is ever lowered. A run that breaks off wastes a gap at most.
package takeover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Counter is one of the source's counters.
type Counter struct {
	Key    string
	Last   int64  // the source has leased nothing above it
	Unfit  string // why it cannot be imported, if so
	Unsure string // why the source may issue numbers above Last without stepping from it, if so
}

// Source is the system whose counters are taken over.
type Source interface {
	// Counters reads all counters and changes nothing.
	Counters(ctx context.Context) ([]Counter, error)
	// Carve advances the counters by size and returns them, in order, as they were just before.
	// The source will never issue the size numbers that follow Last, unless the counter is Unfit.
	Carve(ctx context.Context, counters []Counter, size int64) ([]Counter, error)
}

// Options choose the kind of takeover.
type Options struct {
	Carve  int64         // the size of each gap; zero if the source is stopped
	DryRun bool          // decide everything and change nothing
	Watch  time.Duration // how long a stopped source must stand still before it is believed
}

// chunkKeys is how many keys are carved in one transaction or inspected in one pipeline.
const chunkKeys = 500

// Run takes over the source's counters. It reports every key, in order, also those that it leaves alone.
func Run(ctx context.Context, source Source, target *Target, options Options, report func(Outcome)) error {
	counters, err := source.Counters(ctx)
	if err != nil {
		return fmt.Errorf("reading the source: %w", err)
	}
	slices.SortFunc(counters, func(a, b Counter) int { return strings.Compare(a.Key, b.Key) })
	stopped := options.Carve == 0 && !options.DryRun
	if stopped {
		if err := confirmStill(ctx, source, counters, options.Watch); err != nil {
			return fmt.Errorf("%w; nothing was imported. Stop it, or use --carve", err)
		}
	}
	for chunk := range slices.Chunk(counters, chunkKeys) {
		outcomes, err := takeChunk(ctx, source, target, chunk, options)
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			report(outcome)
		}
	}
	if stopped {
		if err := confirmStill(ctx, source, counters, 0); err != nil {
			return fmt.Errorf("%w; the keys were imported, but are not safe to use. Stop it and run this again", err)
		}
	}
	return nil
}

func takeChunk(ctx context.Context, source Source, target *Target, counters []Counter, options Options) ([]Outcome, error) {
	sequences, err := target.inspect(ctx, counters)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(counters))
	for i, counter := range counters {
		outcomes[i] = plan(counter, sequences[i], options.Carve)
	}
	if options.DryRun {
		return outcomes, nil
	}
	if options.Carve > 0 {
		if err := carve(ctx, source, counters, sequences, outcomes, options.Carve); err != nil {
			return nil, fmt.Errorf("advancing the source: %w", err)
		}
	}
	return outcomes, target.apply(ctx, outcomes)
}

// carve advances the counters that idmint can take, and plans them again from the gaps that it really got.
func carve(ctx context.Context, source Source, counters []Counter, sequences []sequence, outcomes []Outcome, size int64) error {
	var places []int
	var wanted []Counter
	for i, outcome := range outcomes {
		if outcome.Action.Changes() {
			places, wanted = append(places, i), append(wanted, counters[i])
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	carved, err := source.Carve(ctx, wanted, size)
	if err != nil {
		return err
	}
	for n, i := range places {
		switch {
		case carved[n].Unfit != "":
			outcomes[i] = refused(counters[i], carved[n].Unfit)
		case carved[n].Last < counters[i].Last:
			outcomes[i] = refused(counters[i], "the source's counter went back, so it may issue any gap again")
		default:
			outcomes[i] = plan(carved[n], sequences[i], size)
		}
	}
	return nil
}

// confirmStill fails if a counter has changed after a wait. It catches a busy source, not a quiet one.
func confirmStill(ctx context.Context, source Source, before []Counter, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	after, err := source.Counters(ctx)
	if err != nil {
		return fmt.Errorf("cannot confirm that the source is stopped: %w", err)
	}
	for _, now := range after {
		i, known := slices.BinarySearchFunc(before, now.Key, func(c Counter, key string) int { return strings.Compare(c.Key, key) })
		if now.Unfit == "" && (!known || before[i].Last != now.Last) {
			return fmt.Errorf("the source is still running: %q has just moved to %d", now.Key, now.Last)
		}
	}
	return nil
}
