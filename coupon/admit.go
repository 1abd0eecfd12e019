package coupon

import (
	"slices"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// admit appends to a batch those of the arrivals that the store does not know, and returns them.
func admit(w writer, b *batch, shelf couponsql.Shelf, arrivals []arrival, waits waitRule) ([]arrival, error) {
	fresh, err := indexFresh(w, b, firstOfEach(arrivals), waits)
	if err != nil {
		return nil, err
	}
	codes := make([]string, len(fresh))
	for i, a := range fresh {
		codes[i] = a.code
	}
	first := b.Count
	b.Count += int64(len(fresh))
	b.Loaded, b.Collisions = b.Count, b.Collisions+int64(len(arrivals)-len(fresh))
	return fresh, w.Shelve(shelf, b.ID, first, codes)
}

// indexFresh numbers the unknown arrivals without a gap. Until the batch has met a known code,
// it hopes that all are new. Whenever one is not, it sifts them and starts again.
func indexFresh(w writer, b *batch, arrivals []arrival, waits waitRule) ([]arrival, error) {
	for hopeful := b.Collisions == 0; ; hopeful = false {
		if !hopeful {
			known, err := sift(w, b, arrivals, waits)
			if err != nil {
				return nil, err
			}
			arrivals = slices.DeleteFunc(arrivals, func(a arrival) bool { return known[a.normal] })
		}
		entries := make([]couponsql.Entry, len(arrivals))
		for i, a := range arrivals {
			entries[i] = couponsql.Entry{Normal: a.normal, Place: place{Batch: b.ID, Position: b.Count + int64(i)}}
		}
		if all, err := w.Index(entries); all || err != nil {
			return arrivals, err
		}
	}
}

// sift returns the codes that must stay where they are, and deletes the rows of the others: those
// that b has just inserted, and those that an abandoned batch has not yet released.
func sift(w writer, b *batch, arrivals []arrival, waits waitRule) (map[string]bool, error) {
	normals := make([]string, len(arrivals))
	for i, a := range arrivals {
		normals[i] = a.normal
	}
	places, err := w.Find(normals)
	if err != nil {
		return nil, err
	}
	holders, err := w.Batches(batchesOf(places))
	if err != nil {
		return nil, err
	}
	known, free := map[string]bool{}, map[int64][]string{}
	held := heldError{normals: map[string]bool{}}
	for _, a := range arrivals {
		p, indexed := places[a.normal]
		switch holder := holders[p.Batch]; {
		case !indexed:
		case p.Batch == b.ID && p.Position >= b.Count, holder != nil && holder.Abandoned():
			free[p.Batch] = append(free[p.Batch], a.normal)
		case holder == nil:
			return nil, errRestoring
		case waits(holder, b):
			held.holder, held.normals[a.normal] = holder.ID, true
		default:
			known[a.normal] = true
		}
	}
	if len(held.normals) > 0 {
		return nil, backends.Unavailable(held)
	}
	for id, normals := range free {
		if err := w.Unindex(id, normals); err != nil {
			return nil, err
		}
	}
	return known, nil
}

func batchesOf(places map[string]place) []int64 {
	ids := make([]int64, 0, len(places))
	for _, p := range places {
		ids = append(ids, p.Batch)
	}
	return ids
}
