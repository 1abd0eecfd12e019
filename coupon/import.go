package coupon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"idmint/coupon/couponsql"
)

// BeginImport opens a batch that takes codes until it is committed, and returns its ID.
func (s *Service) BeginImport(ctx context.Context, pool string) (int64, error) {
	b := &batch{
		ID: couponsql.NewID(), Pool: pool, Imported: true, Secret: newSecret(),
		State: couponsql.Loading, Stage: couponsql.Receiving,
	}
	return b.ID, s.update(ctx, func(w writer) error {
		key, err := lockPool(w, pool)
		if err != nil {
			return err
		}
		if b.Now, err = w.Now(); err != nil {
			return err
		}
		b.Due = b.Now + s.options.ImportIdle.Milliseconds()
		return enlist(w, key, b)
	})
}

// AddToImport reserves those of the codes that the store does not know, and returns how many.
func (s *Service) AddToImport(ctx context.Context, id int64, codes []string) (int64, error) {
	arrivals, err := arrivalsOf(codes, nil)
	if err != nil {
		return 0, err
	}
	return s.receive(ctx, id, arrivals, olderOpenImport)
}

func (s *Service) receive(ctx context.Context, id int64, arrivals []arrival, waits waitRule) (int64, error) {
	slices.SortStableFunc(arrivals, func(a, b arrival) int { return strings.Compare(a.normal, b.normal) })
	var added, lastStep int64
	commit := func(change func(writer, *batch) error) (err error) {
		whileHeld(time.Now().Add(briefWait), func(bool) bool {
			err = s.extendImport(ctx, id, change)
			return isHeld(err)
		})
		added += lastStep
		return err
	}
	err := s.newPace().run(commit, int64(len(arrivals)), func(w writer, b *batch, from, to int64) error {
		fresh, err := admit(w, b, couponsql.Received, arrivals[from:to], waits)
		if lastStep = int64(len(fresh)); b.Count > MaxBatch {
			return fmt.Errorf("a batch has at most %d codes; import the rest as another", MaxBatch)
		}
		return err
	})
	return added, err
}

func (s *Service) extendImport(ctx context.Context, id int64, change func(writer, *batch) error) error {
	return s.updateBulk(ctx, func(w writer) error {
		return editImport(w, id, func(b *batch) (time.Duration, error) {
			if b.Stage != couponsql.Receiving {
				return 0, errImportClosed(b)
			}
			return s.options.ImportIdle, change(w, b)
		})
	})
}

// CommitImport closes an import, which then goes live as one shuffled batch. It may be repeated.
func (s *Service) CommitImport(ctx context.Context, id int64) (BatchInfo, error) {
	err := s.closeImport(ctx, id, func(b *batch) error {
		switch {
		case b.Stage == couponsql.Receiving:
			b.Stage = couponsql.Paging
			return nil
		case b.Abandoned():
			return errImportClosed(b)
		}
		return errUnchanged
	})
	if err != nil {
		return BatchInfo{}, err
	}
	return s.awaitBriefly(ctx, id)
}

// AbortImport gives up an import that is not yet live, and frees its codes. It may be repeated.
func (s *Service) AbortImport(ctx context.Context, id int64) error {
	return s.closeImport(ctx, id, func(b *batch) error {
		switch {
		case b.Exposed():
			return errors.New("the import has gone live; COUPON.VOID BATCH withdraws it")
		case b.Abandoned():
			return errUnchanged
		}
		end(b, couponsql.Failed, "the import was aborted")
		return nil
	})
}

// errUnchanged ends a transaction that finds its work already done.
var errUnchanged = errors.New("nothing to change")

// closeImport changes an import and has a job take it from there.
func (s *Service) closeImport(ctx context.Context, id int64, change func(*batch) error) error {
	err := s.update(ctx, func(w writer) error {
		return editImport(w, id, func(b *batch) (time.Duration, error) { return 0, change(b) })
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	s.jobsDue.send()
	return err
}

// editImport saves a change to an import, which returns when its job is due.
func editImport(w writer, id int64, change func(*batch) (time.Duration, error)) error {
	b, err := w.LockBatch(id)
	switch {
	case err != nil:
		return err
	case b == nil:
		return ErrNoBatch
	case !b.Imported:
		return errors.New("the batch is not an import; start one with COUPON.IMPORT BEGIN")
	}
	delay, err := change(b)
	if err != nil {
		return err
	}
	return save(w, b, delay)
}

func errImportClosed(b *batch) error {
	if b.Abandoned() {
		return fmt.Errorf("the import has ended with nothing live (%s); start again with COUPON.IMPORT BEGIN", b.Failure)
	}
	return errors.New("the import has been committed; start another with COUPON.IMPORT BEGIN")
}

// addAsImport is a large SADD. It returns when the codes are live.
func (s *Service) addAsImport(ctx context.Context, pool string, arrivals []arrival) (int64, error) {
	id, err := s.BeginImport(ctx, pool)
	if err != nil {
		return 0, err
	}
	if _, err = s.receive(ctx, id, arrivals, anyOpenImport); err != nil {
		_ = s.AbortImport(context.WithoutCancel(ctx), id) // failing that, it is given up when idle
		return 0, err
	}
	info, err := s.CommitImport(ctx, id)
	for err == nil && info.State.Pending() {
		info, err = s.awaitBriefly(ctx, id)
	}
	if err == nil && info.Error != "" {
		return 0, fmt.Errorf("nothing was added: %s", info.Error)
	}
	return info.Count, err
}
