package coupon

import (
	"cmp"
	"errors"
	"slices"

	"idmint/coupon/couponsql"
)

// probeSize is how many candidates are looked up at once.
const probeSize = 1024

// generation loads a generated batch.
//
// Candidate n is meant for position n. Those are tried in the order of their codes, which makes
// the whole load one ascending pass over the index. A position whose code was taken is a gap,
// and later candidates are tried for the gaps in the order drawn. The row's loaded and collisions
// add up to how many were tried, so a later attempt can read back what became of each.
type generation struct {
	*job
	candidates *candidates
	pace       *pace
	gaps       []int64
	stopgaps   []stopgap
}

// stopgap is a later candidate that stands at the position of one that was taken.
type stopgap struct{ position, draw int64 }

func tried(b *batch) int64 { return b.Loaded + b.Collisions }

func candidatesOf(b *batch) (*candidates, error) {
	f, err := storedFormat(b.Recipe)
	if err != nil {
		return nil, err
	}
	return newCandidates(f, b.Secret)
}

func (j *job) generate() error {
	c, err := candidatesOf(j.batch())
	if err != nil {
		return err
	}
	g := &generation{job: j, candidates: c, pace: j.newPace()}
	for _, stage := range []func() error{g.indexInOrder, g.recallStopgaps, g.fillGaps, g.writePages} {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

func (g *generation) indexInOrder() error {
	start := g.batch()
	earlier := tried(start)
	if earlier == start.Count && start.Collisions == 0 {
		return nil
	}
	for slice := range g.candidates.sorted(start.Count, minSlice) {
		if err := g.ctx.Err(); err != nil {
			return err
		}
		done := min(earlier, int64(len(slice)))
		earlier -= done
		if start.Collisions > 0 {
			if err := g.recallGaps(start.ID, slice[:done]); err != nil {
				return err
			}
		}
		if err := g.index(slice[done:]); err != nil {
			return err
		}
	}
	return nil
}

func (g *generation) index(slice []ranked) error {
	return g.pace.run(g.commit, int64(len(slice)), func(w writer, b *batch, from, to int64) error {
		entries := g.entries(b.ID, slice[from:to])
		lost, err := insert(w, entries)
		g.gaps = append(g.gaps[:b.Collisions], lost...) // without those of a run that was rolled back
		b.Loaded, b.Collisions = b.Loaded+int64(len(entries)-len(lost)), b.Collisions+int64(len(lost))
		return err
	})
}

func (g *generation) entries(id int64, slice []ranked) []couponsql.Entry {
	entries := make([]couponsql.Entry, len(slice))
	for i, r := range slice {
		entries[i] = couponsql.Entry{Normal: g.candidates.normal(r.draw), Place: place{Batch: id, Position: r.draw}}
	}
	return entries
}

// insert indexes the entries and returns the positions of those whose code was taken.
func insert(w writer, entries []couponsql.Entry) (lost []int64, err error) {
	if all, err := w.Index(entries); all || err != nil {
		return nil, err
	}
	return unindexed(w.Reader, entries)
}

func unindexed(r reader, entries []couponsql.Entry) (positions []int64, err error) {
	normals := make([]string, len(entries))
	for i, e := range entries {
		normals[i] = e.Normal
	}
	found, err := r.Find(normals)
	for _, e := range entries {
		if found[e.Normal] != e.Place {
			positions = append(positions, e.Position)
		}
	}
	return positions, err
}

func (g *generation) recallGaps(id int64, slice []ranked) error {
	for part := range slices.Chunk(slice, probeSize) {
		gaps, err := unindexed(g.read(g.ctx), g.entries(id, part))
		if err != nil {
			return err
		}
		g.gaps = append(g.gaps, gaps...)
	}
	return nil
}

// recallStopgaps reads back which gaps earlier attempts filled.
func (g *generation) recallStopgaps() error {
	b := g.batch()
	slices.Sort(g.gaps)
	filled := make([]bool, len(g.gaps))
	for from := b.Count; from < tried(b); from += probeSize {
		normals := g.candidates.normals(from, min(from+probeSize, tried(b)))
		found, err := g.read(g.ctx).Find(normals)
		if err != nil {
			return err
		}
		for i, normal := range normals {
			p := found[normal]
			if gap, isGap := slices.BinarySearch(g.gaps, p.Position); p.Batch == b.ID && isGap && !filled[gap] {
				filled[gap], g.stopgaps = true, append(g.stopgaps, stopgap{p.Position, from + int64(i)})
			}
		}
	}
	open := g.gaps[:0]
	for i, gap := range g.gaps {
		if !filled[i] {
			open = append(open, gap)
		}
	}
	if g.gaps = open; int64(len(open)) != b.Count-b.Loaded {
		return hopeless{errors.New("the index no longer holds the codes that the batch had loaded")}
	}
	return nil
}

func (g *generation) fillGaps() error {
	for len(g.gaps) > 0 {
		b := g.batch()
		from := tried(b)
		if from >= g.candidates.limit {
			return hopeless{errors.New("the batch cannot fit: too many codes of its pattern are taken; add a # to PATTERN")}
		}
		normals := g.candidates.normals(from, min(from+probeSize, g.candidates.limit))
		taken, err := g.read(g.ctx).Find(normals)
		if err != nil {
			return err
		}
		if err := g.tryForGaps(b.ID, from, normals, taken); err != nil {
			return err
		}
	}
	return nil
}

// tryForGaps offers candidates, starting at the given draw, to the gaps until either runs out.
func (g *generation) tryForGaps(id, firstDraw int64, normals []string, taken map[string]place) error {
	var entries []couponsql.Entry
	var offers []stopgap
	var used int64
	for ; used < int64(len(normals)) && len(offers) < len(g.gaps); used++ {
		if _, isTaken := taken[normals[used]]; !isTaken {
			position := g.gaps[len(offers)]
			offers = append(offers, stopgap{position, firstDraw + used})
			entries = append(entries, couponsql.Entry{Normal: normals[used], Place: place{Batch: id, Position: position}})
		}
	}
	var lost []int64
	err := g.commit(func(w writer, b *batch) (err error) {
		lost, err = insert(w, entries)
		won := int64(len(entries) - len(lost))
		b.Loaded, b.Collisions = b.Loaded+won, b.Collisions+used-won
		return err
	})
	g.gaps = append(g.gaps[len(offers):], lost...)
	g.stopgaps = append(g.stopgaps, slices.DeleteFunc(offers, func(s stopgap) bool { return slices.Contains(lost, s.position) })...)
	return err
}

func (g *generation) writePages() error {
	if err := g.enter(couponsql.Paging); err != nil {
		return err
	}
	slices.SortFunc(g.stopgaps, func(a, b stopgap) int { return cmp.Compare(a.position, b.position) })
	return g.pace.run(g.commit, g.batch().Count, func(w writer, b *batch, from, to int64) error {
		codes := make([]string, 0, to-from)
		for position := from; position < to; position++ {
			codes = append(codes, g.candidates.code(g.drawAt(position)))
		}
		return w.Shelve(couponsql.Serving, b.ID, from, codes)
	})
}

func (g *generation) drawAt(position int64) int64 {
	i, isStopgap := slices.BinarySearchFunc(g.stopgaps, position, func(s stopgap, p int64) int { return cmp.Compare(s.position, p) })
	if isStopgap {
		return g.stopgaps[i].draw
	}
	return position
}
