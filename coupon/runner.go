package coupon

import (
	"context"
	"math"
	"sync"
)

// A node runs a few jobs at once. Most of its places are for small ones,
// which bounds its memory and keeps a refill from waiting behind long loads.
const (
	maxJobs       = 8
	maxLargeJobs  = 2
	smallJobCodes = 100_000
)

// runner takes the jobs that are due.
type runner struct {
	service *Service
	running *sync.WaitGroup

	mu    sync.Mutex
	taken map[int64]bool // the batches that this node works on, and whether each is large
}

func (r *runner) startDue(ctx context.Context) error {
	room, maxCodes := r.room()
	if room == 0 {
		return nil
	}
	due, err := r.service.read(ctx).DueBatches(maxCodes, r.service.outlet != nil, maxJobs)
	for _, b := range due {
		if r.take(b) {
			r.running.Go(func() { r.run(ctx, b) })
		}
	}
	return err
}

// room returns how many more jobs fit, and how large the next may be.
func (r *runner) room() (jobs int, maxCodes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	large := 0
	for _, isLarge := range r.taken {
		if isLarge {
			large++
		}
	}
	if large == maxLargeJobs {
		return maxJobs - len(r.taken), smallJobCodes
	}
	return maxJobs - len(r.taken), math.MaxInt64
}

func (r *runner) take(b *batch) bool {
	room, maxCodes := r.room()
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, already := r.taken[b.ID]; already || room == 0 || b.Count > maxCodes {
		return false
	}
	r.taken[b.ID] = b.Count > smallJobCodes
	return true
}

func (r *runner) run(ctx context.Context, b *batch) {
	s := r.service
	finished := s.runJob(ctx, b)
	r.mu.Lock()
	delete(r.taken, b.ID)
	r.mu.Unlock()
	s.jobEnded.send()
	if finished {
		s.jobsDue.send()
		s.stockLow.send()
	}
}
