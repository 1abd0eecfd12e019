package coupon

import (
	"context"
	"errors"

	"idmint/coupon/couponsql"
)

// publish fills a staging set of this attempt's own, seals the batch and lists the set.
//
// The seal comes between, so a code can be claimed as soon as it can be popped. It also fixes
// the staging set: a sealed batch is never sent again, even to a Redis that has lost it.
func (j *job) publish() error {
	if !j.batch().Sealed {
		if err := j.stage(); err != nil {
			return err
		}
		if err := j.sealStaged(); err != nil {
			return err
		}
	}
	return j.outlet.list(j.ctx, j.batch())
}

func (j *job) sealStaged() error {
	err := j.commit(func(w writer, b *batch) error {
		b.Stage = couponsql.Listing
		return seal(w, b)
	})
	switch {
	case err == nil:
		j.issued.Add(uint64(j.batch().Count))
	case errors.Is(err, errSuperseded) || errors.Is(err, errRestoring): // after any other error the seal may stand
		j.dropStaged()
	}
	return err
}

// dropStaged deletes this attempt's staging set. Failing that, the set expires.
func (j *job) dropStaged() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.ctx), partingTime)
	defer cancel()
	_ = j.outlet.unstage(ctx, j.batch())
}

func (j *job) stage() error {
	if err := j.outlet.checkPolicy(j.ctx); err != nil {
		return err
	}
	if err := j.outlet.unstage(j.ctx, j.batch()); err != nil {
		return err
	}
	err := j.commit(func(_ writer, b *batch) error {
		b.Stage, b.Staging = couponsql.Staging, couponsql.NewID()
		return nil
	})
	if err != nil {
		return err
	}
	b := j.batch()
	var size int64
	err = j.eachPage(couponsql.Serving, func(pages []couponsql.Page) (err error) {
		size, err = j.outlet.stage(j.ctx, b, codesOn(pages))
		return err
	})
	if err == nil && size != b.Count {
		err = unreachable(errors.New("it lost part of the staging set"))
	}
	if err != nil {
		j.dropStaged()
	}
	return err
}

// tendSets prunes the sets that are drained or expired, and refills the pools that are published.
func (s *Service) tendSets(ctx context.Context) error {
	rules, err := s.read(ctx).IdleRefills(true)
	if err != nil {
		return err
	}
	stock, err := s.pruneSets(ctx)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		err = errors.Join(err, s.refillIfLow(ctx, rule, stock[rule.Pool]))
	}
	return err
}

// pruneSets returns how many codes each pool has left in Redis.
func (s *Service) pruneSets(ctx context.Context) (map[string]int64, error) {
	listed, err := s.read(ctx).ListedBatches()
	if err != nil {
		return nil, err
	}
	sizes, err := s.outlet.sizes(ctx, listed)
	if err != nil {
		return nil, err
	}
	stock := map[string]int64{}
	for i, b := range listed {
		switch {
		case sizes[i] == 0:
			err = s.prune(ctx, b, couponsql.Drained)
		case b.Lapsed():
			err = s.prune(ctx, b, couponsql.Expired)
		default:
			stock[b.Pool] += sizes[i]
		}
		if err != nil {
			return nil, err
		}
	}
	return stock, nil
}

func (s *Service) prune(ctx context.Context, b *batch, state couponsql.State) error {
	if err := s.outlet.withdraw(ctx, b); err != nil {
		return err
	}
	return s.update(ctx, func(w writer) error { return w.EndBatches([]int64{b.ID}, state) })
}
