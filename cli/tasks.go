package cli

import (
	"context"
	"sync"
)

// tasks are goroutines that stop together. The first error of any goes to failed.
type tasks struct {
	ctx     context.Context //nolint:containedctx // their lifetime
	cancel  context.CancelFunc
	running sync.WaitGroup
	failed  chan<- error
}

func newTasks(failed chan<- error) *tasks {
	t := &tasks{failed: failed}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

func (t *tasks) start(task func(context.Context) error) {
	t.running.Go(func() {
		if err := task(t.ctx); err != nil && t.ctx.Err() == nil {
			select {
			case t.failed <- err:
			default:
			}
		}
	})
}

func (t *tasks) keep(task func(context.Context)) { t.running.Go(func() { task(t.ctx) }) }

func (t *tasks) stop() {
	t.cancel()
	t.running.Wait()
}
