package segment

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"idmint/backends"
)

// sequence is a key in this node's memory. What a warm draw touches comes first.
type sequence struct {
	next atomic.Pointer[sequence]
	key  string

	mu sync.Mutex
	state
	form *Form // of the period that the holdings belong to
	// bounds are the ordinals to serve: above a lane's peers or a stale range, and up to the limit.
	bounds   window
	last     int64 // the last ordinal served, or -1
	lowWater int64
	used     bool // since the search for idle keys last passed
	noted    bool // the journal knows that it was used
	leasing  bool
	gone     bool // no longer in the index
	held     holdings
	demand   demand

	token   int64 // of this node's last write, while every write since its last lease began was its own
	mark    int64 // as this node last saw it
	waiters []*waiter
}

// state is what a key's mark says about it.
type state struct {
	def      *definition // nil until the store was asked
	revision int64
	dropped  bool
}

func stateOf(key *backends.Mark, def *definition) state { return state{def, key.Revision, !key.Listed} }

// leases reports whether the key is known to be served from memory.
func (s *state) leases() bool { return s.def != nil && !s.def.Strict && !s.dropped }

// locked returns the key's sequence with its lock held, adding it to memory if need be.
func (s *Sequences) locked(key []byte) *sequence {
	for {
		q := s.index.findOrAdd(key, func() *sequence {
			return &sequence{key: string(key), last: -1, bounds: window{-1, -1}, demand: demand{since: s.Uptime()}}
		})
		q.mu.Lock()
		if !q.gone {
			return q
		}
		q.mu.Unlock()
	}
}

// adopt obeys a state unless a later one is known, so news may arrive in any order.
// It returns the tail of a key that is no longer served from memory.
func (q *sequence) adopt(news state, lane backends.Lane) (unused tail) {
	if q.def != nil && news.revision < q.revision {
		return unused
	}
	if q.def == nil && !news.def.dated {
		q.form = news.def.formFor("")
	}
	q.state = news
	q.bounds.through = lane.Ordinal(q.def.limit)
	q.held.dropThrough(lane.Ordinal(q.def.floor(q.form.periodName())))
	if !q.leases() {
		unused = q.release(lane)
	}
	return unused
}

// enterPeriod moves a dated sequence to another date's counter. What was held of the old one is skipped.
func (q *sequence) enterPeriod(period string) {
	if q.def.dated && period != q.form.periodName() {
		q.form, q.last, q.token, q.mark, q.bounds.above = q.def.formFor(period), -1, 0, 0, -1
		q.held.clear()
	}
}

// served records that IDs up to an ordinal have gone to a client.
func (s *Sequences) served(q *sequence, count, last int64) {
	q.demand.drawn += count
	q.last, q.used = max(q.last, last), true
	if !q.noted && !s.Lane.Whole() {
		q.noted = s.journal.note(q)
	}
}

// lastID returns the last ID that this node issued, or -1.
func (q *sequence) lastID(lane backends.Lane) int64 {
	if q.last < 0 {
		return -1
	}
	return lane.ID(q.last)
}

var (
	errFormatted      = errors.New("the sequence has a FORMAT, so its IDs are text: use SEQ.NEXT")
	errScrambledBlock = errors.New("scrambled IDs are not consecutive: use INCR, or SEQ.NEXT with a count")
	errOverflow       = errors.New("increment or decrement would overflow")
)

// refuses says why the sequence can never serve such a draw.
func (d *definition) refuses(want Want) error {
	switch {
	case want.Integers && d.template != nil:
		return errFormatted
	case want.consecutive() && d.Digits != 0:
		return errScrambledBlock
	}
	return nil
}

func (d *definition) exhausted() error {
	switch d.limit {
	case math.MaxInt64:
		return errOverflow
	case d.Max:
		return fmt.Errorf("the sequence is exhausted: this would pass its MAX, %d; raise that with SEQ.ALTER", d.Max)
	}
	return fmt.Errorf("the sequence is exhausted: its SCRAMBLE or FORMAT has the width for counters up to %d; use a wider one under a new key", d.limit)
}
