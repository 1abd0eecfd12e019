package coupon

import (
	"time"

	"idmint/coupon/couponsql"
)

// How long the work in one bulk transaction should take. The embedded store has
// a single writer, so every other write waits for it.
const (
	embeddedStep = 10 * time.Millisecond
	sharedStep   = 250 * time.Millisecond

	maxStepCodes = 256 * couponsql.PageSize
)

// pace cuts bulk work into transactions of about the same length. Its steps are whole pages.
type pace struct {
	target time.Duration
	codes  int64
}

func (s *Service) newPace() *pace {
	if s.store.Shared() {
		return &pace{sharedStep, 8 * couponsql.PageSize}
	}
	return &pace{embeddedStep, 2 * couponsql.PageSize}
}

// committer runs a change in one transaction, perhaps more than once, and saves the batch with it.
type committer func(change func(writer, *batch) error) error

// step does the work for the codes from one index up to, but not at, another.
type step func(w writer, b *batch, from, to int64) error

// run covers the indexes below total.
func (p *pace) run(commit committer, total int64, work step) error {
	for from := int64(0); from < total; {
		to := min(from+p.codes, total)
		var took time.Duration
		err := commit(func(w writer, b *batch) error {
			defer func(start time.Time) { took = time.Since(start) }(time.Now())
			return work(w, b, from, to)
		})
		if err != nil {
			return err
		}
		p.adjust(to-from, took)
		from = to
	}
	return nil
}

func (p *pace) adjust(done int64, took time.Duration) {
	fitting := done * int64(p.target) / max(1, int64(took))
	p.codes = max(1, min(fitting, 2*p.codes, maxStepCodes)/couponsql.PageSize) * couponsql.PageSize
}
