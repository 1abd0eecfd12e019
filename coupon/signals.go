package coupon

import "sync"

// nudge wakes one loop. Nudges that come while it is busy count as one.
type nudge chan struct{}

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// broadcast wakes all who wait for its next event.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) send() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
