package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"idmint/backends"
)

var (
	errNotPlain = errors.New("the sequence is scrambled or formatted, so its counter is no ID: " +
		"GET and SET do not apply; use SEQ.NEXT and SEQ.INFO")
	errExists = errors.New("the key exists")
)

func (d *definition) isPlain() bool { return d.Digits == 0 && d.template == nil }

// Set makes every node go on above n.
func (s *Sequences) Set(ctx context.Context, name string, n int64) error {
	return s.redefine(ctx, name, false, func(key *backends.Mark, old *definition, here view) (*definition, error) {
		if old == nil {
			return s.startAbove(name, nil, n)
		}
		if key.Listed && !old.isPlain() {
			return nil, errNotPlain
		}
		if err := s.checkRaise(key, old, here, n); err != nil {
			return nil, err
		}
		if !key.Listed {
			return s.startAbove(name, old, n)
		}
		next := old.stored
		next.Floor = n
		return compile(next)
	})
}

// SetIfAbsent creates a key that goes on above n, and reports whether it did.
func (s *Sequences) SetIfAbsent(ctx context.Context, name string, n int64) (bool, error) {
	if q := s.index.find([]byte(name)); q != nil {
		q.mu.Lock()
		known := q.def != nil && !q.dropped
		q.mu.Unlock()
		if known { // clients send this before they count, also during an outage
			return false, nil
		}
	}
	err := s.redefine(ctx, name, false, func(key *backends.Mark, old *definition, _ view) (*definition, error) {
		if key.Listed {
			return nil, errExists
		}
		return s.startAbove(name, old, n)
	})
	if errors.Is(err, errExists) || errors.Is(err, backends.ErrWrongType) {
		return false, nil
	}
	return err == nil, err
}

func (s *Sequences) startAbove(name string, dropped *definition, n int64) (*definition, error) {
	next, err := s.plain(name, dropped)
	if err != nil {
		return nil, err
	}
	if dropped != nil && n > dropped.limit {
		return nil, fmt.Errorf("%d is above the MAX of the dropped sequence, %d: bring it back with SEQ.CREATE", n, dropped.limit)
	}
	next.Floor = max(next.Floor, n)
	return compile(next)
}

// checkRaise refuses a SET that reads like going back, since the sequence would not do what it says.
func (s *Sequences) checkRaise(key *backends.Mark, def *definition, here view, n int64) error {
	const never = "a sequence never goes back, because that would repeat IDs"
	at := s.Lane.Ordinal(n)
	holdsNext := slices.ContainsFunc(here.held, func(r backends.Range) bool { return r.First-1 <= at && at < r.Last })
	switch issued := max(key.Issued, here.issued); {
	case n < issued:
		return fmt.Errorf("%d is below %d, which was already issued: %s", n, issued, never)
	case n < def.floor(""):
		return fmt.Errorf("%d is below %d, where the sequence already stands: %s", n, def.floor(""), never)
	case at < s.Lane.Ordinal(key.Value) && (def.Strict || s.Cluster.Alone() && !holdsNext):
		return fmt.Errorf("%d is below %d, up to which IDs may have been issued: %s", n, key.Value, never)
	case key.Listed && n > def.limit:
		return fmt.Errorf("%d is above the sequence's MAX, %d: raise that first with SEQ.ALTER", n, def.limit)
	}
	return nil
}
