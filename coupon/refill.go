package coupon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"idmint/coupon/couponsql"
)

const maxValidDays = 36500

// Refill is a rule that starts a batch of Count codes whenever a pool has fewer than Below.
type Refill struct {
	Recipe
	Below, Count int64
	ValidDays    int64 // 0 if the codes do not expire
	ToRedis      bool
}

// SetRefill replaces the pool's rule, which also resumes one that is suspended.
func (s *Service) SetRefill(ctx context.Context, pool string, rule Refill) error {
	switch {
	case rule.Below < 1 || rule.Below > MaxBatch:
		return fmt.Errorf("below must be from 1 to %d", MaxBatch)
	case rule.ValidDays < 0 || rule.ValidDays > maxValidDays:
		return fmt.Errorf("VALID must be from 1 to %d days", maxValidDays)
	}
	if _, err := s.checkOrder(ctx, rule.Recipe, rule.Count, rule.ToRedis); err != nil {
		return err
	}
	defer s.stockLow.send()
	return s.update(ctx, func(w writer) error {
		key, err := lockPool(w, pool)
		if err != nil {
			return err
		}
		touchPool(key)
		return w.SaveRefill(couponsql.Refill{
			Pool: pool, Below: rule.Below, Count: rule.Count, Recipe: rule.encode(), ValidDays: rule.ValidDays, Published: rule.ToRedis,
		})
	})
}

// StopRefill removes the pool's rule, if it has one.
func (s *Service) StopRefill(ctx context.Context, pool string) error {
	return s.update(ctx, func(w writer) error {
		key, err := lockPool(w, pool)
		if err != nil || !key.Exists() {
			return err
		}
		touchPool(key)
		return w.DeleteRefill(pool)
	})
}

func (s *Service) refillPools(ctx context.Context) error {
	rules, err := s.read(ctx).IdleRefills(false)
	for _, rule := range rules {
		stock, readErr := s.read(ctx).Available(rule.Pool)
		if readErr != nil {
			return readErr
		}
		err = errors.Join(err, s.refillIfLow(ctx, rule, stock))
	}
	return err
}

// refillIfLow takes the stock as it was after the rule was read. While the pool's mark keeps the
// token read then, no batch has been added or gone live and the rule is the same.
// So of all the nodes that see the stock low, one starts a batch.
func (s *Service) refillIfLow(ctx context.Context, rule couponsql.Refill, stock int64) error {
	if stock >= rule.Below {
		return nil
	}
	f, err := storedFormat(rule.Recipe)
	if err != nil {
		return err
	}
	defer s.jobsDue.send()
	return s.update(ctx, func(w writer) error {
		key, err := lockPool(w, rule.Pool)
		if err != nil || key.Token != rule.PoolToken {
			return err
		}
		b := &batch{ID: couponsql.NewID(), Pool: rule.Pool, Count: rule.Count, Recipe: rule.Recipe, Published: rule.Published}
		if b.Now, err = w.Now(); err != nil {
			return err
		}
		if rule.ValidDays > 0 {
			b.Expires = b.Now + rule.ValidDays*(24*time.Hour).Milliseconds()
		}
		next := rule
		next.Batch = b.ID
		err = queue(w, key, b, f)
		if cause, isHopeless := errors.AsType[hopeless](err); isHopeless {
			s.log.Error("a refill rule is suspended", zap.String("pool", rule.Pool), zap.Error(cause))
			touchPool(key)
			next.Failure = cause.Error()
		} else if err != nil {
			return err
		}
		return w.SaveRefill(next)
	})
}
