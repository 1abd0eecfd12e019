// Package coupon makes, hands out and redeems coupon codes.
//
// Four invariants keep a code from going out twice:
//
//  1. The unique index gives a normal form to one place of one batch.
//  2. A batch is sealed only when each of its places has an index row and stands on a page.
//     From then on neither changes.
//  3. A place is handed out only by the commit that moves its batch's cursor past it.
//  4. Whatever happens to a code afterwards is decided under that cursor's lock.
//
// A transaction locks pools, then cursors, then batch rows.
package coupon

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/coupon/couponsql"
)

type (
	batch  = couponsql.Batch
	place  = couponsql.Place
	reader = couponsql.Reader
	writer = couponsql.Writer
)

// Options are a service's settings. Only Log is needed.
type Options struct {
	Log        *zap.Logger
	Redis      *redis.Client // where TO REDIS batches go; the caller closes it
	Lease      time.Duration // how long a silent node keeps a job; 5 s
	ImportIdle time.Duration // how long an import waits for its client; 1 min
	Tick       time.Duration // how often it looks for jobs, low stock and drained sets; 500 ms
}

// Service is one node's access to the pools of a store.
type Service struct {
	store   *store.Store
	options Options
	log     *zap.Logger
	outlet  *outlet // nil without Options.Redis
	pages   pageCache

	draws   *store.Batcher[*drawRequest]
	adds    *store.Batcher[*addRequest]
	changes *store.Batcher[*changeRequest]

	jobsDue, stockLow nudge
	jobEnded          broadcast

	issued atomic.Uint64
}

// New returns a service that answers requests at once. Batches load only while Run runs.
func New(st *store.Store, options Options) *Service {
	options.Lease = cmp.Or(options.Lease, 5*time.Second)
	options.ImportIdle = cmp.Or(options.ImportIdle, time.Minute)
	options.Tick = cmp.Or(options.Tick, 500*time.Millisecond)
	s := &Service{store: st, options: options, log: options.Log, jobsDue: make(nudge, 1), stockLow: make(nudge, 1)}
	if options.Redis != nil {
		s.outlet = &outlet{options.Redis}
	}
	s.draws = newBatcher(st, s.applyDraws)
	s.adds = newBatcher(st, applyAdds)
	s.changes = newBatcher(st, applyChanges)
	return s
}

func newBatcher[R store.Request](st *store.Store, apply func(writer, []R) error) *store.Batcher[R] {
	return store.NewBatcher(st, func(tx *store.Tx, requests []R) error {
		return within(st, func(w writer) error { return apply(w, requests) })(tx)
	})
}

// Run loads batches, refills pools and prunes Redis. When ctx ends, it hands its jobs back and returns.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	jobs := &runner{service: s, running: &running, taken: map[int64]bool{}}
	running.Go(func() { s.repeat(ctx, "look for coupon jobs", s.jobsDue, jobs.startDue) })
	running.Go(func() { s.repeat(ctx, "refill pools", s.stockLow, s.refillPools) })
	if s.outlet != nil {
		running.Go(func() { s.repeat(ctx, "look after the sets in Redis", nil, s.tendSets) })
	}
	running.Wait()
}

// repeat does a chore at every tick and nudge. It logs the first failure of a series.
func (s *Service) repeat(ctx context.Context, what string, nudged nudge, chore func(context.Context) error) {
	ticker := time.NewTicker(s.options.Tick)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		err := chore(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("cannot "+what+"; will keep trying", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-nudged:
		}
	}
}

func (s *Service) read(ctx context.Context) reader { return couponsql.Read(ctx, s.store) }

func (s *Service) update(ctx context.Context, change func(writer) error) error {
	return s.store.Update(ctx, within(s.store, change))
}

func (s *Service) updateBulk(ctx context.Context, change func(writer) error) error {
	return s.store.UpdateBulk(ctx, within(s.store, change))
}

// within makes a change the work of a transaction, which runs only on tables that are whole.
func within(st *store.Store, change func(writer) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		w := couponsql.Write(st, tx)
		if err := requireWhole(w.Reader); err != nil {
			return err
		}
		return change(w)
	}
}

func requireWhole(r reader) error {
	whole, err := r.Whole()
	if err == nil && !whole {
		return errRestoring
	}
	return err
}

// Permit refuses a pool that the caller may not use. It may be called after the request has returned.
type Permit func(pool string) error

// lockCursors locks the cursors of the batches, by ID.
func lockCursors(w writer, batches []int64) (map[int64]*backends.Mark, error) {
	return lockMarks(w, batches, couponsql.CursorOf)
}

func lockMarks[K comparable](w writer, keys []K, name func(K) backends.MarkID) (map[K]*backends.Mark, error) {
	marks := make(map[K]*backends.Mark)
	var distinct []K
	var ids []backends.MarkID
	for _, key := range keys {
		if _, seen := marks[key]; !seen {
			marks[key], distinct, ids = nil, append(distinct, key), append(ids, name(key))
		}
	}
	if len(ids) == 0 {
		return marks, nil
	}
	locked, err := w.Tx.Lock(ids...)
	for i, mark := range locked {
		marks[distinct[i]] = mark
	}
	return marks, err
}
