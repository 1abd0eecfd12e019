package mirror

import (
	"context"
	"slices"

	"idmint/backends"
	"idmint/backends/store"
)

// Raise brings target up to the known marks. It lowers nothing, so it can run again, and beside other nodes' repairs.
func Raise(ctx context.Context, target *store.Store, known []backends.Mark) error {
	// A commit counter is evidence of a rewind, not something to repair.
	known = slices.DeleteFunc(slices.Clone(known), func(mark backends.Mark) bool {
		_, isCounter := mark.ID.Under(backends.NodeMarks)
		return isCounter || !mirrored(mark.ID)
	})
	for page := range slices.Chunk(known, store.PageLen) {
		err := target.UpdateBulk(ctx, func(tx *store.Tx) error {
			stored, err := tx.Lock(backends.IDs(page)...)
			if err != nil {
				return err
			}
			for i := range page {
				merge(stored[i], &page[i])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lags reports whether stored has lost something that known records.
func lags(stored, known *backends.Mark) bool {
	return known.Exists() && (!stored.Exists() || stored.Value < known.Value || stored.Revision < known.Revision)
}

func merge(stored, known *backends.Mark) {
	switch {
	case !lags(stored, known):
		return
	case !stored.Exists():
		*stored = *known
	case stored.Revision < known.Revision:
		stored.Definition, stored.Revision, stored.Listed = known.Definition, known.Revision, known.Listed
	}
	stored.Value, stored.Issued = max(stored.Value, known.Value), max(stored.Issued, known.Issued)
	stored.Save(backends.MirrorSoon)
}

// Lagging reports whether any of the marks, as the store has them now, is behind the local mirror.
func (s *Stores) Lagging(ctx context.Context, stored []*backends.Mark) (bool, error) {
	if s.local == nil {
		return false, nil
	}
	var ask []backends.MarkID
	var asked []*backends.Mark
	for _, mark := range stored {
		if known, ok := s.local.unwritten(mark.ID); ok {
			if lags(mark, &known) {
				return true, nil
			}
		} else if mirrored(mark.ID) {
			ask, asked = append(ask, mark.ID), append(asked, mark)
		}
	}
	known, err := s.dir.store.Read(ctx, ask...)
	for i := range known {
		if lags(asked[i], &known[i]) {
			return true, nil
		}
	}
	return false, err
}

// Repair raises target to all that the local mirror knows, and calls progress after each page.
func (s *Stores) Repair(ctx context.Context, target *store.Store, progress func() error) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	return s.dir.store.Walk(ctx, "", func(page []backends.Mark) error {
		if err := Raise(ctx, target, page); err != nil {
			return err
		}
		return progress()
	})
}

// Counters returns the commit counters that this node and its predecessors left in the local mirror.
func (s *Stores) Counters(ctx context.Context) ([]backends.Mark, error) {
	if err := s.Flush(ctx); err != nil {
		return nil, err
	}
	return s.dir.store.List(ctx, backends.NodeMarks)
}

// DropCounters forgets counters that no longer advance, once the store is known to cover them.
// Their successor is made durable first: a mirror without a counter could not show a rewind.
func (s *Stores) DropCounters(ctx context.Context, ids []backends.MarkID) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	return s.dir.store.Update(ctx, func(tx *store.Tx) error { return tx.Delete(ids...) })
}
