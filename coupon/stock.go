package coupon

import (
	"slices"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// stock is a pool for the length of one transaction.
type stock struct {
	pool     string
	key      *backends.Mark
	requests []*drawRequest
	sources  []*source // enough for the requests, or else all
	next     int       // the first source that is not drained
	lapsed   []int64
	taken    map[string]place
	claims   []*couponsql.Claim
}

// source is a live batch that is being served from.
type source struct {
	*batch
	cursor *backends.Mark
	holes  []int64 // the next ones: all that the requests can reach
	passed bool    // the cursor has skipped one
}

func openStocks(w writer, requests []*drawRequest) (map[string]*stock, error) {
	stocks := map[string]*stock{}
	var pools []string
	for _, r := range requests {
		if stocks[r.pool] == nil {
			stocks[r.pool], pools = &stock{pool: r.pool}, append(pools, r.pool)
		}
		stocks[r.pool].requests = append(stocks[r.pool].requests, r)
	}
	keys, err := lockPools(w, pools)
	if err != nil {
		return nil, err
	}
	var sources []*source
	for pool, st := range stocks {
		if st.key = keys[pool]; st.key.Definition == backends.PoolDefinition {
			if err := st.open(w); err != nil {
				return nil, err
			}
			sources = append(sources, st.sources...)
		}
	}
	return stocks, lockSources(w, sources)
}

func lockSources(w writer, sources []*source) error {
	ids := make([]int64, len(sources))
	for i, src := range sources {
		ids[i] = src.ID
	}
	cursors, err := lockCursors(w, ids)
	if err != nil {
		return err
	}
	for _, src := range sources {
		// Under the pool's lock only a restore or its repair can have moved or removed a cursor.
		if src.cursor = cursors[src.ID]; !src.cursor.Exists() || src.cursor.Value != src.Cursor {
			return errRestoring
		}
	}
	return nil
}

func (st *stock) open(w writer) (err error) {
	var wanted int64
	var owners []string
	for _, r := range st.requests {
		if wanted += r.count; r.owner != "" {
			owners = append(owners, r.owner)
		}
	}
	if st.taken, err = w.Taken(st.pool, owners); err != nil {
		return err
	}
	return st.findSources(w, wanted-int64(len(st.taken)))
}

// findSources reads live batches, oldest first, until they hold the codes wanted.
func (st *stock) findSources(w writer, wanted int64) error {
	for turn, limit := int64(0), 1; wanted > 0; limit *= 8 {
		batches, err := w.LiveBatches(st.pool, turn, limit)
		if err != nil {
			return err
		}
		for _, b := range batches {
			turn = b.Turn
			if b.Lapsed() {
				st.lapsed = append(st.lapsed, b.ID)
			} else if wanted > 0 {
				if err := st.addSource(w, b, wanted); err != nil {
					return err
				}
				wanted -= b.Left()
			}
		}
		if len(batches) < limit {
			break
		}
	}
	return nil
}

func (st *stock) addSource(w writer, b *batch, wanted int64) (err error) {
	src := &source{batch: b}
	for span := wanted; b.HolesAhead > 0 && err == nil; span *= 2 {
		if src.holes, err = w.Holes(b.ID, b.Cursor, b.Cursor+span); span-int64(len(src.holes)) >= wanted {
			break
		}
	}
	st.sources = append(st.sources, src)
	return err
}

// serve appends the request's places.
func (st *stock) serve(r *drawRequest, places []place) []place {
	r.drawResult = drawResult{refused: checkType(st.key)}
	if r.owner != "" && !st.key.Exists() {
		r.refused = errNoPool
	}
	if p, again := st.taken[r.owner]; again {
		r.served = 1
		return append(places, p)
	}
	for ; int64(r.served) < r.count && st.skipToCode(); r.served++ {
		src := st.sources[st.next]
		p := place{Batch: src.ID, Position: src.cursor.Value}
		src.cursor.Value++
		places = append(places, p)
		if r.owner != "" {
			st.taken[r.owner] = p
			st.claims = append(st.claims, &couponsql.Claim{Place: p, Pool: st.pool, Owner: r.owner, Taken: true, Claimed: src.Now})
		}
	}
	r.fresh = r.served
	return places
}

// skipToCode moves past holes and drained sources, and reports whether a code is left.
func (st *stock) skipToCode() bool {
	for ; st.next < len(st.sources); st.next++ {
		src := st.sources[st.next]
		for len(src.holes) > 0 && src.holes[0] == src.cursor.Value {
			src.holes, src.passed = src.holes[1:], true
			src.cursor.Value++
		}
		if src.cursor.Value < src.Count {
			return true
		}
	}
	return false
}

// close writes what serving changed.
func (st *stock) close(w writer) error {
	var drained []int64
	for _, src := range st.sources {
		if src.cursor.Value != src.Cursor {
			src.cursor.Save(backends.MirrorSoon)
		}
		if src.passed {
			if err := w.PassHoles(place{Batch: src.ID, Position: src.cursor.Value}); err != nil {
				return err
			}
		}
		if src.cursor.Value >= src.Count {
			drained = append(drained, src.ID)
		}
	}
	if err := w.EndBatches(drained, couponsql.Drained); err != nil {
		return err
	}
	if err := w.EndBatches(st.lapsed, couponsql.Expired); err != nil {
		return err
	}
	if err := w.SaveClaims(st.claims); err != nil {
		return err
	}
	return st.explainShortage(w)
}

// explainShortage tells the requests that came short whether the pool is really empty.
func (st *stock) explainShortage(w writer) error {
	short := func(r *drawRequest) bool { return int64(r.served) < r.count }
	if st.key.Definition != backends.PoolDefinition || !slices.ContainsFunc(st.requests, short) {
		return nil
	}
	more, err := expectsCodes(w.Reader, st.pool)
	for _, r := range st.requests {
		r.More = more && short(r)
	}
	return err
}

func expectsCodes(r reader, pool string) (bool, error) {
	if awaited, err := r.Awaits(pool); awaited || err != nil {
		return awaited, err
	}
	rule, err := r.Refill(pool)
	return rule != nil && !rule.Published && rule.Failure == "", err
}
