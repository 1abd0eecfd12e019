package coupon

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

const (
	// Up to smallSpace, candidates are a shuffle of all the codes. They never repeat, so a
	// batch can fill its pattern to the last code and knows when there is none left.
	smallSpace = 1 << 40
	// One random number gives as many characters as keep it under maxGroup.
	maxGroup = 1 << 56

	// A batch is sorted in at most maxSlices parts, each of which costs a pass over all of it.
	maxSlices = 16
	minSlice  = 1 << 20
)

// candidates is the endless list of random codes that a batch's secret stands for.
// Any node can compute any of them, so a batch needs no memory of its codes to be
// indexed in sorted order, paged in drawn order, resumed or released.
type candidates struct {
	format  *format
	oracle  *oracle
	shuffle *shuffle // nil unless the space is small
	groups  []group
	limit   int64 // how many there are
}

// group is neighbouring slots that one number fills.
type group struct {
	slots int
	space uint64
}

func newCandidates(f *format, secret []byte) (*candidates, error) {
	o, err := newOracle(secret)
	if err != nil {
		return nil, err
	}
	c := &candidates{format: f, oracle: o, groups: []group{{space: 1}}, limit: math.MaxInt64}
	radix := uint64(len(f.symbols))
	for range f.slots() {
		if c.groups[len(c.groups)-1].space > maxGroup/radix {
			c.groups = append(c.groups, group{space: 1})
		}
		last := &c.groups[len(c.groups)-1]
		last.slots, last.space = last.slots+1, last.space*radix
	}
	if space := f.space(); space <= smallSpace {
		c.shuffle, c.limit = new(newShuffle(o, space)), space
	}
	return c, nil
}

func (c *candidates) number(draw int64, group int) uint64 {
	if c.shuffle != nil {
		return uint64(c.shuffle.forward(draw))
	}
	return c.oracle.below(c.groups[group].space, uint64(draw), group)
}

// code returns a candidate as it is handed out.
func (c *candidates) code(draw int64) string {
	var digits [MaxCodeBytes]uint64
	radix, end := uint64(len(c.format.symbols)), 0
	for i, g := range c.groups {
		end += g.slots
		for n, k := c.number(draw, i), 1; k <= g.slots; n, k = n/radix, k+1 {
			digits[end-k] = n % radix
		}
	}
	code := make([]byte, 0, MaxCodeBytes)
	for i, literal := range c.format.literals[:end] {
		code = append(append(code, literal...), c.format.symbols[digits[i]]...)
	}
	return string(append(code, c.format.literals[end]...))
}

func (c *candidates) normal(draw int64) string { return fold(c.code(draw)) }

// ranked is a draw, with the number that orders its code.
type ranked struct {
	rank uint64
	draw int64
}

// sorted yields the first count draws in the order of their codes, in slices of at least about
// the given size. The order does not depend on the size. A slice is valid until the next.
func (c *candidates) sorted(count, size int64) iter.Seq[[]ranked] {
	return func(yield func([]ranked) bool) {
		parts := min(maxSlices, (count+size-1)/size)
		width := c.groups[0].space/uint64(parts) + 1
		slice := make([]ranked, 0, count/parts+count/parts/64)
		for low := uint64(0); low < c.groups[0].space; low += width {
			slice = slice[:0]
			for draw := range count {
				if rank := c.number(draw, 0); rank-low < width {
					slice = append(slice, ranked{rank, draw})
				}
			}
			slices.SortFunc(slice, func(a, b ranked) int {
				if a.rank != b.rank {
					return cmp.Compare(a.rank, b.rank)
				}
				return cmp.Compare(a.draw, b.draw)
			})
			if !yield(slice) {
				return
			}
		}
	}
}

// normals returns the normal forms from one draw up to, but not at, another.
func (c *candidates) normals(from, to int64) []string {
	normals := make([]string, 0, to-from)
	for draw := from; draw < to; draw++ {
		normals = append(normals, c.normal(draw))
	}
	return normals
}
