package segment

import (
	"context"
	"slices"
	"time"

	"idmint/backends"
)

// sweepPage bounds how many keys one read checks, and so how many refresh at once.
const sweepPage = 1024

// Run keeps demand up to date and replaces stale ranges, until ctx ends.
func (s *Sequences) Run(ctx context.Context) {
	ticker := time.NewTicker(s.Horizon / quarters)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.sweep(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// aged is a key that holds a range older than two horizons.
type aged struct {
	q *sequence
	counter
}

func (s *Sequences) sweep(ctx context.Context) {
	now := s.Uptime()
	var old []aged
	for _, q := range s.index.from(0) {
		q.mu.Lock()
		recent := q.demand.recent(now, s.Horizon)
		if q.leases() && !q.gone && q.held.count > 0 {
			// After an outage the reserve is filled again without waiting for a draw.
			if q.held.count < recent {
				s.startLeasing(q)
			}
			if s.Store.Shared() && s.isOld(q.held.leases[0], now) {
				old = append(old, aged{q, counter{q.key, q.form.periodName()}})
			}
		}
		q.mu.Unlock()
	}
	for page := range slices.Chunk(old, sweepPage) {
		if ctx.Err() != nil || s.refreshPassed(ctx, page, now) != nil {
			return // the old ranges are the reserve for this outage
		}
	}
}

func (s *Sequences) isOld(l lease, now time.Duration) bool { return now-l.granted > 2*s.Horizon }

// refreshPassed skips the old ranges that others have issued past. Going by what was
// issued, not by what was leased, keeps idle nodes from overtaking each other for ever.
func (s *Sequences) refreshPassed(ctx context.Context, keys []aged, now time.Duration) error {
	ids := make([]backends.MarkID, len(keys))
	for i, key := range keys {
		all := key.ids()
		ids[i] = all[len(all)-1]
	}
	marks, err := s.Store.Read(ctx, ids...)
	for i := range marks {
		q := keys[i].q
		q.mu.Lock()
		passed := int64(-1)
		for _, l := range q.held.leases {
			if s.isOld(l, now) && s.Lane.ID(l.Last) < marks[i].Issued {
				passed = l.Last
			}
		}
		if passed >= 0 && keys[i].period == q.form.periodName() {
			q.bounds.above = max(q.bounds.above, passed)
			s.startLeasing(q)
		}
		q.mu.Unlock()
	}
	return err
}
