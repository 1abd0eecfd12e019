package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The ways in which a series can break its promise.
var (
	ErrDuplicate = errors.New("duplicate")
	ErrOrder     = errors.New("out of order")
	ErrMissing   = errors.New("missing")
	ErrEmpty     = errors.New("nothing was drawn")
)

// Check returns the first violation of each kind, or nil if the series kept its promise.
func (s *Series) Check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(s.runs, func(a, b run) int { return cmp.Compare(a.First, b.First) })
	found := []error{s.broken, s.checkUnique()}
	if s.given == 0 {
		found = append(found, ErrEmpty)
	}
	if s.promise >= Rising {
		found = append(found, s.checkOrder())
	}
	if s.promise == Strict {
		found = append(found, s.checkGaps())
	}
	if err := errors.Join(found...); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// CheckDrained checks a pool of size codes that was drawn until it was empty:
// only a failed draw may have cost codes.
func (s *Series) CheckDrained(size int64) error {
	given, failed := s.Totals()
	switch {
	case given > size:
		return fmt.Errorf("%s: %w: %d codes came out of a pool of %d", s.name, ErrDuplicate, given, size)
	case size-given > failed:
		return fmt.Errorf("%s: %w: %d codes, but failed draws asked for only %d", s.name, ErrMissing, size-given, failed)
	}
	return nil
}

// In sorted order, the first run to overlap any earlier one overlaps its neighbour.
func (s *Series) checkUnique() error {
	for i := 1; i < len(s.runs); i++ {
		if a, b := s.runs[i-1], s.runs[i]; b.First <= a.Last {
			return fmt.Errorf("%w: %d came from %v and from %v", ErrDuplicate, b.First, s.spans[a.span], s.spans[b.span])
		}
	}
	return nil
}

// checkOrder compares each draw with the highest one that was answered before it was called.
func (s *Series) checkOrder() error {
	byCall := slices.SortedFunc(slices.Values(s.spans), func(a, b span) int { return cmp.Compare(a.call, b.call) })
	pending := slices.SortedFunc(slices.Values(s.spans), func(a, b span) int { return cmp.Compare(a.finish, b.finish) })
	highest := map[string]span{}
	for _, next := range byCall {
		for ; len(pending) > 0 && pending[0].finish < next.call; pending = pending[1:] {
			if done := pending[0]; done.last > highest[s.scope(done)].last {
				highest[s.scope(done)] = done
			}
		}
		if before, ok := highest[s.scope(next)]; ok && next.first < before.last {
			return fmt.Errorf("%w: %d from %v came after %d from %v", ErrOrder, next.first, next, before.last, before)
		}
	}
	return nil
}

// scope names the draws among which a draw must rise.
func (s *Series) scope(drawn span) string {
	if s.promise == Strict {
		return ""
	}
	return drawn.node
}

// checkGaps charges each skipped number to a failed draw. Such a draw may take effect
// at any time after its call, so it must precede the answer of every higher number.
// With unique and ordered numbers, that makes the series a linearizable counter.
func (s *Series) checkGaps() error {
	deadlines := make([]time.Duration, len(s.runs))
	for i, r := range slices.Backward(s.runs) {
		deadlines[i] = s.spans[r.span].finish
		if i+1 < len(deadlines) {
			deadlines[i] = min(deadlines[i], deadlines[i+1])
		}
	}
	failures := slices.SortedFunc(slices.Values(s.failures), func(a, b failure) int { return cmp.Compare(a.call, b.call) })
	var last, allowance int64
	for i, r := range s.runs {
		for ; len(failures) > 0 && failures[0].call <= deadlines[i]; failures = failures[1:] {
			allowance += failures[0].count
		}
		if allowance -= max(0, r.First-last-1); allowance < 0 {
			return fmt.Errorf("%w: no failed draw explains the gap from %d to %d, from %v", ErrMissing, last, r.First, s.spans[r.span])
		}
		last = r.Last
	}
	return nil
}
