package coupon

import (
	"context"

	"idmint/backends"
)

// A pool is a key's mark. Its lock orders all that changes the pool, and its value counts the batches.

func lockPools(w writer, pools []string) (map[string]*backends.Mark, error) {
	return lockMarks(w, pools, backends.KeyMarks.With)
}

func lockPool(w writer, pool string) (*backends.Mark, error) {
	marks, err := lockPools(w, []string{pool})
	if err != nil {
		return nil, err
	}
	return marks[pool], checkType(marks[pool])
}

func checkType(key *backends.Mark) error {
	if key.Exists() && key.Definition != backends.PoolDefinition {
		return backends.ErrWrongType
	}
	return nil
}

// touchPool writes the pool's mark, and so creates a pool that is new.
func touchPool(key *backends.Mark) {
	urgency := backends.MirrorSoon
	if !key.Exists() {
		key.Definition, key.Listed, urgency = backends.PoolDefinition, true, backends.MirrorBeforeUse
	}
	key.Save(urgency)
}

// enlist stores a new batch as the youngest of its pool.
func enlist(w writer, key *backends.Mark, b *batch) error {
	touchPool(key)
	key.Value++
	b.Turn, b.Created = key.Value, b.Now
	return w.InsertBatch(b)
}

// readPool returns a pool's mark, which may not exist.
func (s *Service) readPool(ctx context.Context, pool string) (*backends.Mark, error) {
	keys, err := s.store.Read(ctx, backends.KeyMarks.With(pool))
	if err != nil {
		return nil, err
	}
	return &keys[0], checkType(&keys[0])
}

// Available returns how many codes the pool can hand out.
func (s *Service) Available(ctx context.Context, pool string) (int64, error) {
	if err := requireWhole(s.read(ctx)); err != nil {
		return 0, err
	}
	available, err := s.read(ctx).Available(pool)
	if err == nil && available == 0 {
		_, err = s.readPool(ctx, pool)
	}
	return available, err
}

// PoolInfo describes a pool.
type PoolInfo struct {
	Name                       string
	Available, Issued, Batches int64
	Refill                     *Refill // nil without a rule
	Suspended                  string  // why the rule has stopped, if it has
}

// Pool describes a pool.
func (s *Service) Pool(ctx context.Context, pool string) (PoolInfo, error) {
	if err := s.requirePool(ctx, pool); err != nil {
		return PoolInfo{}, err
	}
	return describePool(s.read(ctx), pool)
}

func (s *Service) requirePool(ctx context.Context, pool string) error {
	key, err := s.readPool(ctx, pool)
	if err == nil && !key.Exists() {
		return errNoPool
	}
	if err != nil {
		return err
	}
	return requireWhole(s.read(ctx))
}

func describePool(r reader, pool string) (info PoolInfo, err error) {
	info.Name = pool
	if info.Available, info.Issued, info.Batches, err = r.Totals(pool); err != nil {
		return info, err
	}
	rule, err := r.Refill(pool)
	if err != nil || rule == nil {
		return info, err
	}
	recipe, err := decodeRecipe(rule.Recipe)
	info.Refill = &Refill{Recipe: recipe, Below: rule.Below, Count: rule.Count, ValidDays: rule.ValidDays, ToRedis: rule.Published}
	info.Suspended = rule.Failure
	return info, err
}

// Batches returns the IDs of all of a pool's batches, oldest first.
func (s *Service) Batches(ctx context.Context, pool string) ([]int64, error) {
	if err := s.requirePool(ctx, pool); err != nil {
		return nil, err
	}
	return s.read(ctx).BatchIDs(pool)
}
