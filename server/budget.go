package server

import (
	"sync"
	"sync/atomic"
)

// budget is the memory that all connections' buffers share.
type budget struct {
	limit    int64
	used     atomic.Int64
	exceeded func()
}

// tight reports whether connections should keep no spare room.
func (b *budget) tight() bool { return b.used.Load() > b.limit/2 }

func (b *budget) spent() bool { return b.used.Load() > b.limit }

// account is one connection's part of the budget. It changes only when a buffer does.
type account struct {
	budget *budget

	mu     sync.Mutex
	held   int64
	closed bool
}

func (a *account) add(bytes int64) {
	a.mu.Lock()
	if !a.closed {
		a.held += bytes
		a.budget.used.Add(bytes)
	}
	a.mu.Unlock()
	if bytes > 0 && a.budget.spent() {
		a.budget.exceeded()
	}
}

func (a *account) balance() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

// close writes off what is held at once, so that one excess costs only one connection.
func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.budget.used.Add(-a.held)
	a.held, a.closed = 0, true
}
