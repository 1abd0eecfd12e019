package coupon

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"idmint/coupon/couponsql"
)

// partingTime bounds what a job that has stopped still tries to tidy.
const partingTime = time.Second

// job is one attempt at a batch's outstanding work.
//
// Each of its transactions ends by swapping the batch's token for a new one. So an attempt that
// was taken over, voided or rolled back by a restore commits nothing more, however long it slept.
// After any error it stops, and the next attempt goes on from what the row says.
type job struct {
	*Service
	ctx context.Context

	mu       sync.Mutex // held across a transaction
	saved    batch
	finished bool
}

// runJob reports whether the batch has no work left.
func (s *Service) runJob(ctx context.Context, b *batch) bool {
	attempt, stop := context.WithCancelCause(ctx)
	j := &job{Service: s, ctx: attempt, saved: *b}
	err := j.commit(adopt)
	if err == nil {
		var renewing sync.WaitGroup
		renewing.Go(func() { stop(j.renew()) })
		err = j.work()
		stop(nil)
		renewing.Wait()
	}
	stop(nil)
	if err != nil && !errors.Is(err, errSuperseded) && !errors.Is(context.Cause(attempt), errSuperseded) {
		j.handBack(ctx, err)
	}
	return err == nil
}

// adopt is a job's first transaction, which decides what the work is.
func adopt(_ writer, b *batch) error {
	switch {
	case !b.State.Pending():
	case b.HasCursor && !b.Sealed:
		end(b, couponsql.Void, "the store went back to before the batch was live")
	case b.Stage == couponsql.Receiving:
		end(b, couponsql.Failed, "the import was neither continued nor committed in time")
	default:
		b.State = couponsql.Loading
	}
	return nil
}

func (j *job) work() error {
	if j.batch().State.Pending() {
		err := j.load()
		cause, isHopeless := errors.AsType[hopeless](err)
		if !isHopeless {
			return err
		}
		if err := j.fail(cause); err != nil {
			return err
		}
	}
	return j.clearAway()
}

func (j *job) load() error {
	var err error
	switch b := j.batch(); {
	case b.Imported:
		err = j.shuffleImport()
	case b.Stage == couponsql.Indexing || b.Stage == couponsql.Paging:
		err = j.generate()
	}
	if err == nil && j.batch().Published {
		err = j.publish()
	}
	if err != nil {
		return err
	}
	return j.goLive()
}

func (j *job) goLive() error {
	err := j.finish(func(w writer, b *batch) error {
		key, err := lockPool(w, b.Pool)
		if err != nil {
			return err
		}
		touchPool(key)
		b.State, b.Stage, b.Failure = couponsql.Live, "", ""
		if b.Sealed {
			return nil
		}
		return seal(w, b)
	})
	if b := j.batch(); err == nil {
		j.log.Info("a batch is live", zap.Int64("batch", b.ID), zap.String("pool", b.Pool), zap.Int64("count", b.Count))
	}
	return err
}

func (j *job) fail(cause error) error {
	j.log.Error("a batch failed", zap.Int64("batch", j.batch().ID), zap.String("pool", j.batch().Pool), zap.Error(cause))
	defer j.jobEnded.send()
	return j.commit(func(w writer, b *batch) error {
		if _, err := lockPool(w, b.Pool); err != nil {
			return err
		}
		end(b, couponsql.Failed, cause.Error())
		return w.SuspendRefill(b)
	})
}

// batch returns the row as it was last saved.
func (j *job) batch() *batch {
	j.mu.Lock()
	defer j.mu.Unlock()
	return new(j.saved)
}

func (j *job) commit(change func(writer, *batch) error) error {
	return j.transact(j.ctx, j.options.Lease, change)
}

func (j *job) finish(change func(writer, *batch) error) error {
	return j.transact(j.ctx, couponsql.Never, change)
}

func (j *job) enter(stage couponsql.Stage) error {
	return j.commit(func(_ writer, b *batch) error { b.Stage = stage; return nil })
}

func (j *job) transact(ctx context.Context, due time.Duration, change func(writer, *batch) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.finished {
		return nil
	}
	var changed batch
	err := j.updateBulk(ctx, func(w writer) error {
		changed = j.saved
		if err := change(w, &changed); err != nil {
			return err
		}
		return save(w, &changed, due)
	})
	if err == nil {
		j.saved, j.finished = changed, due == couponsql.Never
	}
	return err
}

// renew keeps the job through stretches of work that commit nothing.
func (j *job) renew() error {
	ticker := time.NewTicker(j.options.Lease / 4)
	defer ticker.Stop()
	for {
		select {
		case <-j.ctx.Done():
			return nil
		case <-ticker.C:
			if err := j.commit(func(writer, *batch) error { return nil }); err != nil {
				return err
			}
		}
	}
}

// handBack offers the job to any node: at once if this one is stopping, else after a pause.
// If that fails too, the lease runs out.
func (j *job) handBack(ctx context.Context, cause error) {
	stopping, pause := ctx.Err() != nil, time.Duration(0)
	if !stopping {
		pause = j.options.Lease / 2
		j.log.Warn("a batch's job was interrupted and will be resumed", zap.Int64("batch", j.saved.ID), zap.Error(cause))
	}
	if j.saved.Stage == couponsql.Receiving {
		return // it was never adopted, and is still its client's
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	_ = j.transact(ctx, pause, func(_ writer, b *batch) error {
		if !stopping && b.State.Pending() {
			b.Failure = cause.Error()
		}
		return nil
	})
}

// eachPage reads all of the batch's pages on a shelf, some at a time.
func (j *job) eachPage(shelf couponsql.Shelf, visit func([]couponsql.Page) error) error {
	const pagesPerRead = 64
	for id, from := j.batch().ID, int64(0); ; {
		pages, err := j.read(j.ctx).PagesFrom(shelf, id, from, pagesPerRead)
		if err != nil || len(pages) == 0 {
			return err
		}
		if err := visit(pages); err != nil {
			return err
		}
		from = pages[len(pages)-1].First + 1
	}
}
