package store

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"idmint/backends"
)

const (
	maxGroup = 2048
	// gatherTime is how long a group waits for the clients of the last one to come back.
	gatherTime = time.Millisecond
	// commitMargin is the least time that a request must have left to be committed.
	commitMargin = 100 * time.Millisecond
	// isolatedAtOnce leaves connections for the heartbeat while many rows are locked.
	isolatedAtOnce = poolSize / 2
)

// Request is work that can share a transaction.
type Request interface {
	// Key names the rows that the request contends for. Requests of one key are applied in order.
	Key() string
}

// Batcher commits the requests that wait at the same time in one transaction.
//
// When a group fails, each of its keys gets a queue of its own until that runs empty,
// so a row that a frozen node holds delays the other keys only once.
type Batcher[R Request] struct {
	store *Store
	apply func(*Tx, []R) error

	mu       sync.Mutex
	shared   *queue[R]
	isolated map[string]*queue[R]
}

// queue has a goroutine only while it has jobs.
type queue[R Request] struct {
	jobs     []*job[R]
	running  bool
	expected int // how many jobs there were when the last group ended
	ended    time.Time
	gathered chan struct{}
}

type job[R Request] struct {
	request  R
	call     *call
	err      error
	urgency  backends.Urgency // of its group
	finished atomic.Bool
}

// call is one caller's wait for its jobs.
type call struct {
	deadline  time.Time
	remaining atomic.Int64
	abandoned atomic.Bool
	done      chan struct{}
}

// NewBatcher returns a batcher that hands each group to apply, in order of arrival.
// apply writes its results into the requests, and may run more than once.
func NewBatcher[R Request](s *Store, apply func(*Tx, []R) error) *Batcher[R] {
	return &Batcher[R]{store: s, apply: apply, shared: newQueue[R](), isolated: map[string]*queue[R]{}}
}

func newQueue[R Request]() *queue[R] { return &queue[R]{gathered: make(chan struct{}, 1)} }

// Do returns nil once the request is durable. After an error the request must not be read.
func (b *Batcher[R]) Do(ctx context.Context, request R) error {
	return b.DoAll(ctx, []R{request})[0]
}

// DoAll is Do for several requests, which are applied in order.
func (b *Batcher[R]) DoAll(ctx context.Context, requests []R) []error {
	return b.doAll(ctx, requests, func(R) bool { return true })
}

// doAll waits for the mirror only on behalf of the requests that are urgent, so that
// trouble with it wastes nothing that the others have committed.
func (b *Batcher[R]) doAll(ctx context.Context, requests []R, urgent func(R) bool) []error {
	if len(requests) == 0 {
		return nil
	}
	c := &call{deadline: time.Now().Add(backends.Patience), done: make(chan struct{})}
	ctx, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	if err := b.store.guard.Admit(ctx); err != nil {
		return slices.Repeat([]error{err}, len(requests))
	}

	c.remaining.Store(int64(len(requests)))
	jobs := make([]job[R], len(requests))
	b.mu.Lock()
	for i, request := range requests {
		jobs[i].request, jobs[i].call = request, c
		b.enqueue(&jobs[i])
	}
	b.mu.Unlock()

	var unfinished error
	select {
	case <-c.done:
	case <-ctx.Done():
		c.abandoned.Store(true)
		unfinished = b.store.failed(ctx.Err())
	}
	errs := make([]error, len(jobs))
	var unmirrored []int
	for i := range jobs {
		j := &jobs[i]
		if !j.finished.Load() {
			errs[i] = unfinished
		} else if errs[i] = j.err; j.err == nil && j.urgency == backends.MirrorBeforeUse && urgent(j.request) {
			unmirrored = append(unmirrored, i)
		}
	}
	if len(unmirrored) > 0 {
		err := b.store.guard.Mirrored(ctx)
		for _, i := range unmirrored {
			errs[i] = err
		}
	}
	return errs
}

func (b *Batcher[R]) enqueue(j *job[R]) {
	q, key := b.shared, ""
	if len(b.isolated) > 0 {
		if own, ok := b.isolated[j.request.Key()]; ok {
			q, key = own, j.request.Key()
		}
	}
	q.jobs = append(q.jobs, j)
	switch {
	case !q.running:
		q.running = true
		go b.run(q, key)
	case len(q.jobs) == q.expected:
		select {
		case q.gathered <- struct{}{}:
		default:
		}
	}
}

func (b *Batcher[R]) run(q *queue[R], key string) {
	for {
		group, more := b.take(q, key)
		if !more {
			return
		}
		if len(group) > 0 {
			b.commit(q, group)
		}
	}
}

// take returns the next group, or ends the queue's goroutine.
func (b *Batcher[R]) take(q *queue[R], key string) (group []*job[R], more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(q.jobs) == 0 {
		q.running, q.jobs = false, nil
		if q != b.shared {
			delete(b.isolated, key)
		}
		return nil, false
	}
	b.gather(q)
	b.yield(q)
	size := min(len(q.jobs), maxGroup)
	group, q.jobs = q.jobs[:size:size], q.jobs[size:]
	return dropLate(group), true
}

// gather keeps clients that ask again at once from splitting into two groups that take turns.
func (b *Batcher[R]) gather(q *queue[R]) {
	select {
	case <-q.gathered:
	default:
	}
	wait := gatherTime - time.Since(q.ended)
	if len(q.jobs) >= q.expected || wait <= 0 {
		return
	}
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-q.gathered:
	case <-time.After(wait):
	}
}

// yield lets the callers that are ready to run join the group. The scheduler prefers whoever was
// woken last, so on one core a single caller would else have commit after commit to itself.
func (b *Batcher[R]) yield(q *queue[R]) {
	for before := 0; before < len(q.jobs) && len(q.jobs) < maxGroup; {
		before = len(q.jobs)
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
}

func (b *Batcher[R]) commit(q *queue[R], group []*job[R]) {
	ctx, cancel := context.WithDeadline(context.Background(), group[len(group)-1].call.deadline)
	defer cancel()
	if q != b.shared {
		b.store.isolatedTurns <- struct{}{}
		defer func() { <-b.store.isolatedTurns }()
	}
	urgency, err := b.store.transact(ctx, func(tx *Tx) error {
		if group = dropLate(group); len(group) == 0 {
			return nil
		}
		requests := make([]R, len(group))
		for i, j := range group {
			requests[i] = j.request
		}
		err := b.apply(tx, requests)
		if now := time.Now(); err == nil && slices.ContainsFunc(group, func(j *job[R]) bool { return j.late(now) }) {
			return ErrStartOver // what a caller will not receive must not be spent
		}
		return err
	})

	b.mu.Lock()
	q.expected, q.ended = min(len(group)+len(q.jobs), maxGroup), time.Now()
	crowded := len(q.jobs) >= maxGroup
	cause, _ := causeOf(err)
	retried := err != nil && cause != causeInDoubt && ctx.Err() == nil && q == b.shared
	if retried {
		b.isolate(group)
	}
	b.mu.Unlock()
	if retried {
		return
	}
	for _, j := range group {
		j.urgency = urgency
		j.finish(err)
	}
	if err == nil && urgency == backends.MirrorBeforeUse && !crowded {
		b.awaitMirror(ctx, q)
	}
}

// awaitMirror lets the time for gathering start when the last group's clients have their answers.
func (b *Batcher[R]) awaitMirror(ctx context.Context, q *queue[R]) {
	_ = b.store.guard.Mirrored(ctx) // each caller that needs the mirror asks for itself
	b.mu.Lock()
	defer b.mu.Unlock()
	q.ended = time.Now()
}

func dropLate[R Request](group []*job[R]) []*job[R] {
	now := time.Now()
	return slices.DeleteFunc(group, func(j *job[R]) bool {
		late := j.late(now)
		if late {
			j.finish(ErrTimeout)
		}
		return late
	})
}

// isolate moves a failed group, and the waiting jobs of its keys, to a queue for each key.
func (b *Batcher[R]) isolate(group []*job[R]) {
	for _, j := range group {
		if key := j.request.Key(); b.isolated[key] == nil {
			b.isolated[key] = newQueue[R]()
		}
	}
	waiting := b.shared.jobs
	b.shared.jobs = nil
	for _, j := range slices.Concat(group, waiting) {
		b.enqueue(j)
	}
}

// late reports whether the caller is gone, or will be before a commit can end.
func (j *job[R]) late(now time.Time) bool {
	return j.call.abandoned.Load() || j.call.deadline.Sub(now) < commitMargin
}

func (j *job[R]) finish(err error) {
	j.err = err
	j.finished.Store(true)
	if j.call.remaining.Add(-1) == 0 {
		close(j.call.done)
	}
}
