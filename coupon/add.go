package coupon

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"idmint/backends"
	"idmint/backends/store"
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
	held     *atomic.Pointer[error] // set by an earlier run of its transaction
}

func (r *addRequest) Key() string { return r.pool }

// Add makes the additions in order. Small ones that share a commit become one batch.
func (s *Service) Add(ctx context.Context, additions []*Addition) {
	var group []*addRequest
	var size int
	deadline := time.Now().Add(briefWait)
	for _, a := range additions {
		r := &addRequest{addition: a, pool: a.Pool}
		if r.arrivals, a.Err = arrivalsOf(a.Codes, r); a.Err != nil {
			continue
		}
		large := len(a.Codes) > maxQuickAdd
		if large || size+len(a.Codes) > maxAddGroup {
			s.addGroup(ctx, group, deadline)
			group, size = nil, 0
		}
		if large {
			a.Added, a.Err = s.addAsImport(ctx, a.Pool, r.arrivals)
		} else {
			group, size = append(group, r), size+len(a.Codes)
		}
	}
	s.addGroup(ctx, group, deadline)
}

// addGroup has the whole group wait for codes that an import holds, so that its order is kept.
// Only at the deadline does each request fail or succeed by itself.
func (s *Service) addGroup(ctx context.Context, group []*addRequest, deadline time.Time) {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	whileHeld(deadline, func(last bool) bool {
		shared := new(atomic.Pointer[error])
		for _, r := range group {
			if r.held = shared; last {
				r.held = new(atomic.Pointer[error])
			}
		}
		for i, err := range s.adds.DoAll(ctx, group) {
			r := group[i]
			if r.addition.Err = err; err == nil {
				r.addition.Added, r.addition.Err = r.added, r.refused
			}
		}
		group = slices.DeleteFunc(group, func(r *addRequest) bool { return !isHeld(r.addition.Err) })
		return len(group) > 0
	})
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
		r.added, r.refused = 0, checkType(keys[r.pool])
		if held := r.held.Load(); held != nil {
			r.refused = *held
		}
		if r.refused == nil {
			arrivals = append(arrivals, r.arrivals...)
		}
	}
	byPool := map[string][]arrival{}
	for _, a := range firstOfEach(arrivals) {
		byPool[a.from.pool] = append(byPool[a.from.pool], a)
	}
	for pool, arrivals := range byPool {
		if err := addBatch(w, keys[pool], pool, arrivals); err != nil {
			return setAsideHeld(requests, err)
		}
	}
	return nil
}

// setAsideHeld has the transaction run again without the requests that err holds up, if it does.
func setAsideHeld(requests []*addRequest, err error) error {
	held, ok := errors.AsType[heldError](err)
	if !ok {
		return err
	}
	for _, r := range requests {
		if slices.ContainsFunc(r.arrivals, func(a arrival) bool { return held.normals[a.normal] }) {
			r.held.Store(&err)
		}
	}
	return store.ErrStartOver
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
	fresh, err := admit(w, b, couponsql.Serving, arrivals, anyOpenImport)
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
