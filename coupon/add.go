package coupon

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

const (
	// An addition of more than maxQuickAdd codes is loaded as an import, beside the other traffic.
	maxQuickAdd = 1000
	// maxAddGroup bounds the codes that one pipeline puts into a shared commit.
	maxAddGroup = 2048
)

// Addition asks to add codes to a pool. Add fills in Added or Err.
type Addition struct {
	Pool  string
	Codes []string
	Added int64 // how many the store did not know
	Err   error
}

// arrival is a code that a client sent.
type arrival struct {
	code, normal string
	from         *addRequest // nil in an import
}

type addRequest struct {
	addition *Addition
	pool     string
	arrivals []arrival
	added    int64
	refused  error
}

func (r *addRequest) Key() string { return r.pool }

// Add makes the additions in order. Small ones that share a commit become one batch.
func (s *Service) Add(ctx context.Context, additions []*Addition) {
	var group []*addRequest
	var size int
	for _, a := range additions {
		r := &addRequest{addition: a, pool: a.Pool}
		if r.arrivals, a.Err = arrivalsOf(a.Codes, r); a.Err != nil {
			continue
		}
		large := len(a.Codes) > maxQuickAdd
		if large || size+len(a.Codes) > maxAddGroup {
			s.addGroup(ctx, group)
			group, size = nil, 0
		}
		if large {
			a.Added, a.Err = s.addAsImport(ctx, a.Pool, r.arrivals)
		} else {
			group, size = append(group, r), size+len(a.Codes)
		}
	}
	s.addGroup(ctx, group)
}

func (s *Service) addGroup(ctx context.Context, group []*addRequest) {
	for i, err := range s.adds.DoAll(ctx, group) {
		r := group[i]
		if r.addition.Err = err; err == nil {
			r.addition.Added, r.addition.Err = r.added, r.refused
		}
	}
}

func arrivalsOf(codes []string, from *addRequest) ([]arrival, error) {
	arrivals := make([]arrival, len(codes))
	for i, code := range codes {
		normal, err := Normalise(code)
		if err != nil {
			return nil, fmt.Errorf("code %d of %d: %w; nothing was added", i+1, len(codes), err)
		}
		arrivals[i] = arrival{code, normal, from}
	}
	return arrivals, nil
}

func applyAdds(w writer, requests []*addRequest) error {
	var pools []string
	for _, r := range requests {
		pools = append(pools, r.pool)
	}
	keys, err := lockPools(w, pools)
	if err != nil {
		return err
	}
	var arrivals []arrival
	for _, r := range requests {
		if r.added, r.refused = 0, checkType(keys[r.pool]); r.refused == nil {
			arrivals = append(arrivals, r.arrivals...)
		}
	}
	byPool := map[string][]arrival{}
	for _, a := range firstOfEach(arrivals) {
		byPool[a.from.pool] = append(byPool[a.from.pool], a)
	}
	for pool, arrivals := range byPool {
		if err := addBatch(w, keys[pool], pool, arrivals); err != nil {
			return err
		}
	}
	return nil
}

// firstOfEach drops the arrivals that repeat an earlier one.
func firstOfEach(arrivals []arrival) []arrival {
	seen := make(map[string]bool, len(arrivals))
	return slices.DeleteFunc(slices.Clone(arrivals), func(a arrival) bool {
		repeat := seen[a.normal]
		seen[a.normal] = true
		return repeat
	})
}

// addBatch makes a live batch of those arrivals that are new.
func addBatch(w writer, key *backends.Mark, pool string, arrivals []arrival) error {
	rand.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] }) //nolint:gosec // ChaCha8, seeded by the system
	b := &batch{ID: couponsql.NewID(), Pool: pool}
	fresh, err := admit(w, b, couponsql.Serving, arrivals, func(*batch) error { return nil })
	if err != nil || len(fresh) == 0 {
		return err
	}
	for _, a := range fresh {
		a.from.added++
	}
	if b.Now, err = w.Now(); err != nil {
		return err
	}
	b.State = couponsql.Live
	if err := seal(w, b); err != nil {
		return err
	}
	return enlist(w, key, b)
}

// admit appends to a batch those of the arrivals that the store does not know, and returns them.
// It shows object each batch that keeps one of the others.
func admit(w writer, b *batch, shelf couponsql.Shelf, arrivals []arrival, object func(holder *batch) error) ([]arrival, error) {
	fresh, err := indexFresh(w, b, firstOfEach(arrivals), object)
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
func indexFresh(w writer, b *batch, arrivals []arrival, object func(*batch) error) ([]arrival, error) {
	for hopeful := b.Collisions == 0; ; hopeful = false {
		if !hopeful {
			known, err := sift(w, b, arrivals, object)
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
func sift(w writer, b *batch, arrivals []arrival, object func(*batch) error) (map[string]bool, error) {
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
	for normal, p := range places {
		switch holder := holders[p.Batch]; {
		case p.Batch == b.ID && p.Position >= b.Count, holder != nil && holder.Abandoned():
			free[p.Batch] = append(free[p.Batch], normal)
		case holder == nil:
			return nil, errRestoring
		default:
			known[normal] = true
			if err := object(holder); err != nil {
				return nil, err
			}
		}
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
