package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"idmint/backends"
)

// Drawn is the counters that a draw got. Form turns them into IDs.
type Drawn struct {
	Units  int // at least 1, and fewer than wanted if the next would have been refused
	Ranges []backends.Range
	Form   *Form
}

var (
	// errRedefined sends a draw round again, now that the node knows the key better.
	errRedefined = errors.New("the sequence was redefined")
	errNoLease   = backends.Unavailable(errors.New("the reserve is used up, and the store has not granted more in time"))
)

// TryDraw serves a draw from memory, appending to drawn's ranges, or reports false and changes nothing.
func (s *Sequences) TryDraw(key []byte, want Want, drawn *Drawn) bool {
	q := s.index.find(key)
	if q == nil {
		return false
	}
	q.mu.Lock()
	served := s.drawHeld(q, want, drawn)
	q.mu.Unlock()
	return served
}

func (s *Sequences) drawHeld(q *sequence, want Want, drawn *Drawn) bool {
	if !q.leases() || q.def.refuses(want) != nil {
		return false
	}
	if q.def.dated {
		q.enterPeriod(s.periodNow(q.def))
	}
	return s.takeHeld(q, want, drawn)
}

func (s *Sequences) takeHeld(q *sequence, want Want, drawn *Drawn) bool {
	last := q.held.take(want, q.bounds, &s.Lane, drawn)
	if drawn.Units == 0 {
		return false
	}
	drawn.Form = q.form
	s.served(q, int64(drawn.Units)*want.Size, last)
	if q.held.count < q.lowWater {
		s.startLeasing(q)
	}
	return true
}

// Draw serves at least one unit, waiting for the store if it must.
func (s *Sequences) Draw(ctx context.Context, key []byte, want Want, ranges []backends.Range) (Drawn, error) {
	if !want.fits(&s.Lane) {
		return Drawn{}, fmt.Errorf("this lane has at most %d consecutive IDs: ask for fewer, or use SEQ.NEXT with a count", s.Lane.Block)
	}
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	for {
		drawn, err := s.drawOnce(ctx, key, want, ranges)
		if errors.Is(err, errDropped) && s.AutoCreate {
			err = s.revive(ctx, string(key))
		}
		if err == nil {
			s.evictIfFull(ctx)
		}
		if !errors.Is(err, errRedefined) {
			return drawn, err
		}
	}
}

func (s *Sequences) drawOnce(ctx context.Context, key []byte, want Want, ranges []backends.Range) (Drawn, error) {
	q := s.locked(key)
	if drawn := (Drawn{Ranges: ranges}); s.drawHeld(q, want, &drawn) {
		q.mu.Unlock()
		return drawn, nil
	}
	if known := q.state; known.def != nil && !known.dropped {
		if err := known.def.refuses(want); err != nil {
			q.mu.Unlock()
			return Drawn{}, err
		}
		if known.def.Strict {
			return s.drawStrict(ctx, q, want, ranges)
		}
	}
	w := &waiter{want: want, done: make(chan struct{})}
	q.waiters = append(q.waiters, w)
	s.startLeasing(q)
	q.mu.Unlock()

	select {
	case <-w.done:
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		if at := slices.Index(q.waiters, w); at >= 0 {
			q.waiters = slices.Delete(q.waiters, at, at+1)
			return Drawn{}, errNoLease
		}
	}
	return w.drawn, w.err
}
