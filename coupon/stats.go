package coupon

import (
	"context"

	"idmint/coupon/couponsql"
)

// Issued returns how many codes this node has popped, bound, marked issued or published since it started.
func (s *Service) Issued() uint64 { return s.issued.Load() }

// Stats is an overview of the whole store.
type Stats struct {
	Pools   []PoolInfo                // those with a refill rule first
	Batches []BatchInfo               // those on their way, then the newest
	Counts  map[couponsql.State]int64 // how many batches are queued, loading and failed
}

// Stats reads up to limit pools and as many batches.
func (s *Service) Stats(ctx context.Context, limit int) (stats Stats, err error) {
	r := s.read(ctx)
	pools, err := r.PoolNames(limit)
	if err != nil {
		return stats, err
	}
	for _, pool := range pools {
		info, err := describePool(r, pool)
		if err != nil {
			return stats, err
		}
		stats.Pools = append(stats.Pools, info)
	}
	stats.Counts = map[couponsql.State]int64{}
	for _, state := range []couponsql.State{couponsql.Queued, couponsql.Loading, couponsql.Failed} {
		if stats.Counts[state], err = r.CountBatches(state); err != nil {
			return stats, err
		}
	}
	stats.Batches, err = notableBatches(r, limit)
	return stats, err
}

func notableBatches(r reader, limit int) (infos []BatchInfo, err error) {
	pending, err := r.PendingBatches(limit)
	if err != nil {
		return nil, err
	}
	newest, err := r.NewestBatches(limit)
	seen := map[int64]bool{}
	for _, b := range append(pending, newest...) {
		if !seen[b.ID] && len(infos) < limit {
			seen[b.ID], infos = true, append(infos, describe(b))
		}
	}
	return infos, err
}
