package coupon

import (
	"slices"

	"idmint/coupon/couponsql"
)

// clearAway is the work of a batch that has ended. If no code got out, it frees them all.
func (j *job) clearAway() error {
	b := j.batch()
	if b.Abandoned() {
		if err := j.release(b); err != nil {
			return err
		}
	}
	if b.Published && (b.Staging != 0 || b.Exposed()) {
		if err := j.outlet.withdraw(j.ctx, b); err != nil {
			return err
		}
	}
	return j.finish(func(_ writer, b *batch) error {
		if b.Abandoned() {
			b.Secret, b.Loaded = nil, 0
		}
		return nil
	})
}

func (j *job) release(b *batch) error {
	if !b.Imported {
		if err := j.unindexCandidates(b); err != nil {
			return err
		}
		return j.emptyShelf(couponsql.Serving)
	}
	// An import that was stopped while tidying has some codes on the serving shelf only.
	for _, shelf := range []couponsql.Shelf{couponsql.Received, couponsql.Serving} {
		if err := j.unindexShelf(shelf); err != nil {
			return err
		}
		if err := j.emptyShelf(shelf); err != nil {
			return err
		}
	}
	return nil
}

// unindexCandidates retraces the load, in the same order.
func (j *job) unindexCandidates(b *batch) error {
	c, err := candidatesOf(b)
	if err != nil {
		return err
	}
	pace, left := j.newPace(), tried(b)
	for slice := range c.sorted(b.Count, minSlice) {
		count := min(left, int64(len(slice)))
		if err := j.unindex(pace, count, func(i int64) string { return c.normal(slice[i].draw) }); err != nil {
			return err
		}
		if left -= count; left == 0 {
			break
		}
	}
	return j.unindex(pace, left, func(i int64) string { return c.normal(b.Count + i) })
}

func (j *job) unindexShelf(shelf couponsql.Shelf) error {
	pace := j.newPace()
	return j.eachPage(shelf, func(pages []couponsql.Page) error {
		codes := codesOn(pages)
		return j.unindex(pace, int64(len(codes)), func(i int64) string { return fold(codes[i]) })
	})
}

func (j *job) unindex(pace *pace, count int64, normal func(int64) string) error {
	return pace.run(j.commit, count, func(w writer, b *batch, from, to int64) error {
		normals := make([]string, 0, to-from)
		for i := from; i < to; i++ {
			normals = append(normals, normal(i))
		}
		slices.Sort(normals)
		return w.Unindex(b.ID, normals)
	})
}

func codesOn(pages []couponsql.Page) (codes []string) {
	for _, page := range pages {
		codes = append(codes, page.Codes...)
	}
	return codes
}
