package segment

import (
	"math"
	"time"

	"idmint/backends"
)

// Want is a run of equal draws.
type Want struct {
	Units int   // how many draws; each is served whole or not at all
	Size  int64 // IDs in each
	// Integers asks for IDs that fit an integer reply, and for consecutive ones within a unit.
	Integers bool
}

func (w Want) consecutive() bool { return w.Integers && w.Size > 1 }

// fits reports whether the lane has such a unit at all.
func (w Want) fits(lane *backends.Lane) bool {
	return !w.consecutive() || w.Size <= roomInBlock(lane, 0)
}

// holdings are the numbers that a node may serve, as ordinals of its lane, in rising order.
type holdings struct {
	leases []lease
	count  int64
	inline [1]lease // most keys never need more
}

type lease struct {
	backends.Range
	granted time.Duration
}

// add takes a range above all that are held. Merging is what lets a tail go back
// whole, so it is only for a range that follows this node's own last write.
func (h *holdings) add(l lease, merge bool) {
	h.count += l.Len()
	if last := len(h.leases) - 1; last < 0 {
		h.leases = append(h.inline[:0], l)
	} else if merge && h.leases[last].Last+1 == l.First {
		h.leases[last].Last, h.leases[last].granted = l.Last, l.granted
	} else {
		h.leases = append(h.leases, l)
	}
}

// top returns the highest ordinal held, or -1.
func (h *holdings) top() int64 {
	if len(h.leases) == 0 {
		return -1
	}
	return h.leases[len(h.leases)-1].Last
}

// dropThrough forgets every ordinal up to and including last.
func (h *holdings) dropThrough(last int64) {
	for len(h.leases) > 0 && h.leases[0].First <= last {
		first := &h.leases[0]
		if last < first.Last {
			h.count -= last + 1 - first.First
			first.First = last + 1
			return
		}
		h.count -= first.Len()
		h.leases = h.leases[1:]
	}
}

func (h *holdings) clear() { h.dropThrough(math.MaxInt64) }

// window is the ordinals above one and up to another.
type window struct{ above, through int64 }

// size is one short for the window of all 2^63 ordinals.
func (w window) size() int64 {
	if w.above < 0 && w.through == math.MaxInt64 {
		return math.MaxInt64
	}
	return max(0, w.through-w.above)
}

func (w window) clip(r backends.Range) window {
	return window{max(w.above, r.First-1), min(w.through, r.Last)}
}

func (h *holdings) within(w window) (count int64) {
	for _, l := range h.leases {
		count += w.clip(l.Range).size()
	}
	return count
}

// take serves as many units as it can from inside w, and appends their IDs to drawn: for
// consecutive units one range each. What lies below a served number is dropped with it.
// It returns the last ordinal served.
func (h *holdings) take(want Want, w window, lane *backends.Lane, drawn *Drawn) (last int64) {
	if want.consecutive() {
		return h.takeConsecutive(want, w, lane, drawn)
	}
	if drawn.Units = want.Units; h.within(w) < int64(want.Units)*want.Size {
		drawn.Units = int(h.within(w) / want.Size)
	}
	for left := int64(drawn.Units) * want.Size; left > 0; {
		if h.leases[0].First <= w.above {
			h.dropThrough(w.above)
		}
		first := h.leases[0].First
		n := min(left, h.leases[0].Len(), roomInBlock(lane, first))
		drawn.Ranges, last, left = append(drawn.Ranges, idsOf(lane, first, n)), first+n-1, left-n
		h.dropThrough(last)
	}
	return last
}

func (h *holdings) takeConsecutive(want Want, w window, lane *backends.Lane, drawn *Drawn) (last int64) {
	if !want.fits(lane) {
		return 0
	}
	for i := 0; i < len(h.leases) && drawn.Units < want.Units; {
		free := w.clip(h.leases[i].Range)
		skip := roomInBlock(lane, free.above+1)
		if skip >= want.Size {
			skip = 0
		}
		if free.size()-skip < want.Size {
			i++
			continue
		}
		first := free.above + 1 + skip
		drawn.Ranges, drawn.Units = append(drawn.Ranges, idsOf(lane, first, want.Size)), drawn.Units+1
		last = first + want.Size - 1
		h.dropThrough(last)
		i = 0
	}
	return last
}

// roomInBlock is how many ordinals from this one on have consecutive IDs.
func roomInBlock(lane *backends.Lane, ordinal int64) int64 {
	if lane.Whole() {
		return math.MaxInt64
	}
	return lane.Block - ordinal%lane.Block
}

func idsOf(lane *backends.Lane, ordinal, n int64) backends.Range {
	first := lane.ID(ordinal)
	return backends.Range{First: first, Last: first + n - 1}
}
