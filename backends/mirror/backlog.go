package mirror

import (
	"context"
	"maps"
	"slices"
	"sync"

	"idmint/backends"
)

// backlog holds the marks on their way to a mirror. Those that wait together share one write.
type backlog struct {
	write func(context.Context, []backends.Mark) error
	turn  chan struct{} // held while writing

	mu       sync.Mutex
	waiting  map[backends.MarkID]backends.Mark
	writing  map[backends.MarkID]backends.Mark
	recorded uint64 // calls of record so far
	flushed  uint64 // how many of those are durable
	failure  error  // of the last write, unless its caller merely gave up
}

func newBacklog(write func(context.Context, []backends.Mark) error) *backlog {
	return &backlog{write: write, turn: make(chan struct{}, 1), waiting: map[backends.MarkID]backends.Mark{}}
}

// mirrored leaves out refs: they grow without bound, and losing one makes a gap but no repeat.
func mirrored(id backends.MarkID) bool {
	_, isRef := id.Under(backends.RefMarks)
	return !isRef
}

func (b *backlog) record(marks []backends.Mark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recorded++
	for _, mark := range marks {
		if mirrored(mark.ID) {
			b.waiting[mark.ID] = mark
		}
	}
}

// unwritten returns the latest record of a mark, if the mirror may not have it yet.
func (b *backlog) unwritten(id backends.MarkID) (backends.Mark, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mark, ok := b.waiting[id]
	if !ok {
		mark, ok = b.writing[id]
	}
	return mark, ok
}

func (b *backlog) lastFailure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failure
}

func (b *backlog) flush(ctx context.Context) error {
	b.mu.Lock()
	wanted := b.recorded
	b.mu.Unlock()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}

	b.mu.Lock()
	if b.flushed >= wanted {
		b.mu.Unlock()
		return nil
	}
	taken, covered := b.waiting, b.recorded
	b.writing, b.waiting = taken, map[backends.MarkID]backends.Mark{}
	b.mu.Unlock()

	marks := make([]backends.Mark, 0, len(taken))
	for _, id := range slices.Sorted(maps.Keys(taken)) {
		marks = append(marks, taken[id])
	}
	err := b.write(ctx, marks)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.writing = nil
	if ctx.Err() == nil || err == nil {
		b.failure = err
	}
	if err != nil {
		maps.Copy(taken, b.waiting)
		b.waiting = taken
		return err
	}
	b.flushed = covered
	return nil
}
