package store

import (
	"sync"
	"time"
)

// Health is what a node has seen of its store.
type Health struct {
	ID          string // empty until the store was reached
	Kind        string // "sqlite" or "mysql"
	Up          bool   // requests are let through
	LastError   string
	LastErrorAt time.Time
	Commits     uint64
	Failures    uint64
	Rewinds     uint64
	CommitTime  time.Duration // summed over Commits
}

type healthLog struct {
	onCommit func(time.Duration)
	mu       sync.Mutex
	state    Health
}

func (h *healthLog) change(apply func(*Health)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	apply(&h.state)
}

func (h *healthLog) failed(err error) {
	h.change(func(s *Health) {
		s.Failures++
		s.LastError, s.LastErrorAt = err.Error(), time.Now()
	})
}

func (h *healthLog) committed(took time.Duration) {
	h.change(func(s *Health) {
		s.Commits++
		s.CommitTime += took
	})
	if h.onCommit != nil {
		h.onCommit(took)
	}
}

// Health returns the current state without asking the store.
func (d *database) Health() (health Health) {
	d.health.change(func(state *Health) { health = *state })
	health.Kind = d.dialect.name
	return health
}

// NoteUp records whether the node lets requests through.
func (s *Store) NoteUp(up bool) { s.health.change(func(h *Health) { h.Up = up }) }

// NoteRewind records that the store was found to have lost commits.
func (s *Store) NoteRewind(evidence error) {
	s.health.failed(evidence)
	s.health.change(func(h *Health) { h.Rewinds++ })
}
