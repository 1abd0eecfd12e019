package coupon

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"idmint/coupon/couponsql"
)

// importOrder maps a position in an import to the code's number of arrival, which its index row holds.
// So the codes are shuffled without a write to the index.
func importOrder(b *batch) (shuffle, error) {
	o, err := newOracle(b.Secret)
	return newShuffle(o, b.Count), err
}

// shuffleImport turns the received pages into serving pages, a slice of the positions at a time.
func (j *job) shuffleImport() error {
	b := j.batch()
	if b.Stage == couponsql.Paging {
		size := max(minSlice, (b.Count/maxSlices/couponsql.PageSize+1)*couponsql.PageSize)
		for first := int64(0); first < b.Count; first += size {
			if err := j.shuffleSlice(b, first, min(size, b.Count-first)); err != nil {
				return err
			}
		}
		if err := j.enter(couponsql.Tidying); err != nil {
			return err
		}
	}
	return j.emptyShelf(couponsql.Received)
}

func (j *job) shuffleSlice(b *batch, first, size int64) error {
	order, err := importOrder(b)
	if err != nil {
		return err
	}
	type move struct{ arrival, to int64 }
	moves := make([]move, size)
	for i := range size {
		moves[i] = move{order.forward(first + i), i}
	}
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.arrival, b.arrival) })

	codes := make([]string, size)
	err = j.eachPage(couponsql.Received, func(pages []couponsql.Page) error {
		for _, page := range pages {
			for ; len(moves) > 0 && holds(page, moves[0].arrival); moves = moves[1:] {
				codes[moves[0].to] = strings.Clone(page.Codes[moves[0].arrival-page.First])
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(moves) > 0 {
		return hopeless{errors.New("the store no longer holds the codes that the import had received")}
	}
	return j.newPace().run(j.commit, size, func(w writer, b *batch, from, to int64) error {
		return w.Shelve(couponsql.Serving, b.ID, first+from, codes[from:to])
	})
}

func holds(page couponsql.Page, position int64) bool {
	return page.First <= position && position < page.First+int64(len(page.Codes))
}

func (j *job) emptyShelf(shelf couponsql.Shelf) error {
	return j.newPace().run(j.commit, j.batch().Count, func(w writer, b *batch, from, to int64) error {
		return w.Unshelve(shelf, b.ID, from, to)
	})
}
