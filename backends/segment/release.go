package segment

import (
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"idmint/backends"
)

const (
	// pageTails is how many tails go back in one call.
	pageTails = 2048
	// pagesAtOnce keeps both this process and the database busy.
	pagesAtOnce = 4
	// evictedAtOnce shares a commit among the keys that make room.
	evictedAtOnce = 1024
)

// tail is the end of a counter that this node reserved and has stopped serving.
type tail struct {
	counter
	token  int64 // 0 if there is nothing to give back
	first  int64 // its lowest ID
	issued int64
	final  bool // nothing is leased after it, so its token is this node's latest
}

// release empties the holdings for good. Only the last range can go back: others have leased past the earlier ones.
func (q *sequence) release(lane backends.Lane) (t tail) {
	if last := len(q.held.leases) - 1; last >= 0 {
		t = tail{counter: counter{q.key, q.form.periodName()}, token: q.token, first: lane.ID(q.held.leases[last].First), issued: q.lastID(lane)}
	}
	q.held.clear()
	q.token = 0
	return t
}

func (t *tail) edit() backends.Edit {
	ids := t.ids()
	return backends.Edit{IDs: ids[len(ids)-1:], ByLatestToken: t.final, Apply: func(marks []backends.Mark) error {
		// Any later write changed the token, a first attempt of this one included.
		if mark := &marks[0]; mark.Token == t.token {
			mark.Value, mark.Issued = t.first-1, max(mark.Issued, t.issued)
			mark.Save(backends.MirrorSoon)
		}
		return nil
	}}
}

// giveBack stops at the first page that fails. What does not go back is skipped, never repeated.
func (s *Sequences) giveBack(ctx context.Context, tails ...tail) {
	tails = slices.DeleteFunc(tails, func(t tail) bool { return t.token == 0 })
	slices.SortFunc(tails, func(a, b tail) int { return strings.Compare(a.key, b.key) })
	pages, ctx := errgroup.WithContext(ctx)
	pages.SetLimit(pagesAtOnce)
	for page := range slices.Chunk(tails, pageTails) {
		if ctx.Err() == nil {
			pages.Go(func() error { return s.giveBackPage(ctx, page) })
		}
	}
	if err := pages.Wait(); err != nil {
		s.Log.Warn("could not give unused numbers back; they will be skipped", zap.Error(err))
	}
}

// giveBackPage fails only if no tail went back: one locked row is no reason to stop.
func (s *Sequences) giveBackPage(ctx context.Context, page []tail) error {
	edits := make([]backends.Edit, len(page))
	for i := range page {
		edits[i] = page[i].edit()
	}
	errs := s.Store.EditAll(ctx, edits)
	if slices.Contains(errs, nil) {
		return nil
	}
	return errs[0]
}

// forget takes a locked sequence out of memory.
func (s *Sequences) forget(q *sequence) tail {
	if !q.gone {
		q.gone = true
		s.index.remove(q)
	}
	return q.release(s.Lane)
}

// evictIfFull runs after the store has answered, so that an outage costs no reserve.
func (s *Sequences) evictIfFull(ctx context.Context) {
	if s.index.count.Load() > int64(s.MaxKeys) {
		s.giveBack(ctx, s.evictIdle()...)
	}
}

// evictIdle spares a key that was used since the search last passed it, unless all were.
func (s *Sequences) evictIdle() (tails []tail) {
	s.evicting.Lock()
	defer s.evicting.Unlock()
	if s.index.count.Load() <= int64(s.MaxKeys) {
		return nil
	}
	keep := int64(s.MaxKeys - min(evictedAtOnce, s.MaxKeys/16))
	for range 2 {
		for bucket, q := range s.index.from(s.index.hand) {
			if s.index.count.Load() <= keep {
				s.index.hand = bucket
				return tails
			}
			q.mu.Lock()
			if !q.used && !q.leasing && !q.gone {
				s.evictedDrawn += uint64(q.demand.drawn) //nolint:gosec // a count
				tails = append(tails, s.forget(q))
			}
			q.used = false
			q.mu.Unlock()
		}
	}
	return tails
}

// Close gives back all that the node holds. No draw may be under way or follow.
func (s *Sequences) Close(ctx context.Context) {
	s.refills.Wait()
	tails := make([]tail, 0, s.index.count.Load())
	for _, q := range s.index.from(0) {
		q.mu.Lock()
		t := q.release(s.Lane)
		q.mu.Unlock()
		t.final = true
		tails = append(tails, t)
	}
	s.giveBack(ctx, tails...)
}
