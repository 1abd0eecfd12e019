package segment

import (
	"sync"

	"idmint/backends"
)

// journalLen is how many positions a lane's peers can catch up on.
const journalLen = 1 << 16

// journal tells other lanes which keys this node has drawn from lately.
type journal struct {
	noting sync.Mutex
	used   []*sequence // since the last reading

	reading   sync.Mutex
	positions []backends.Position
	end       int64 // how many positions were ever written
}

// note reports whether there was room. It is called once per key between two readings.
func (j *journal) note(q *sequence) bool {
	j.noting.Lock()
	defer j.noting.Unlock()
	if len(j.used) == journalLen {
		return false
	}
	j.used = append(j.used, q)
	return true
}

// Positions returns where keys stood when they were drawn from after cursor, and the next cursor.
// A cursor from another process starts at the oldest that are kept.
func (s *Sequences) Positions(cursor int64) ([]backends.Position, int64) {
	j := &s.journal
	j.reading.Lock()
	defer j.reading.Unlock()
	j.noting.Lock()
	used := j.used
	j.used = nil
	j.noting.Unlock()

	for _, q := range used {
		q.mu.Lock()
		if q.noted = false; q.levels() && q.last >= 0 {
			j.positions = append(j.positions, backends.Position{Key: q.key, Period: q.form.periodName(), Issued: q.lastID(s.Lane)})
			j.end++
		}
		q.mu.Unlock()
	}
	j.positions = j.positions[max(0, len(j.positions)-journalLen):]
	unread := int64(len(j.positions))
	if cursor <= j.end {
		unread = min(unread, j.end-cursor)
	}
	return j.positions[int64(len(j.positions))-unread:], j.end
}

// levels leaves out strict sequences, which must have no gaps, and scrambled ones, which have no order.
func (q *sequence) levels() bool { return q.leases() && q.def.Digits == 0 }

// Level makes the next draw of each key skip to this lane's block of the round that a peer has reached.
// It reserves nothing, so an idle lane does not move; and it stops at the round, so busy lanes do not push each other.
func (s *Sequences) Level(positions []backends.Position) {
	for _, position := range positions {
		if s.Count() >= s.MaxKeys && s.index.find([]byte(position.Key)) == nil {
			continue
		}
		above := position.Issued/s.Lane.Block/s.Lane.Count*s.Lane.Block - 1
		q := s.locked([]byte(position.Key))
		if (q.def == nil || q.levels()) && position.Period == q.form.periodName() {
			q.bounds.above = max(q.bounds.above, above)
		}
		q.mu.Unlock()
	}
}
