package backends

import "fmt"

// Range is the numbers from First to Last, both included.
type Range struct{ First, Last int64 }

// Len returns how many numbers the range holds.
func (r Range) Len() int64 { return r.Last - r.First + 1 }

// Lane is one of Count disjoint shares of the IDs: those with (id / Block) % Count == Index.
//
// A lane's IDs, in order, have the ordinals 0, 1, 2 and so on.
type Lane struct {
	Index int64 `json:"index"`
	Count int64 `json:"count"`
	Block int64 `json:"block"`
}

// Whole reports whether the lane owns every ID.
func (l Lane) Whole() bool { return l.Count == 1 }

// FirstWorker returns the lane's lowest worker ID that is at least from.
func (l Lane) FirstWorker(from int64) int64 { return from + (l.Index-from%l.Count+l.Count)%l.Count }

// Ordinal returns the ordinal of the lane's highest ID that is at most id, or -1 if there is none.
func (l Lane) Ordinal(id int64) int64 {
	if id < 0 {
		return -1
	}
	block := id / l.Block
	before := block / l.Count * l.Block
	switch place := block % l.Count; {
	case place < l.Index:
		return before - 1
	case place > l.Index:
		return before + l.Block - 1
	default:
		return before + id%l.Block
	}
}

// ID returns the ID with the given ordinal.
func (l Lane) ID(ordinal int64) int64 {
	if l.Whole() {
		return ordinal
	}
	return (ordinal/l.Block*l.Count+l.Index)*l.Block + ordinal%l.Block
}

// Same reports whether both lanes own the same IDs.
func (l Lane) Same(other Lane) bool { return l == other || l.Whole() && other.Whole() }

// Fits reports whether other is a different lane of the same division.
func (l Lane) Fits(other Lane) bool {
	return l.Count == other.Count && l.Block == other.Block && l.Index != other.Index
}

func (l Lane) String() string {
	return fmt.Sprintf("%d/%d with block %d", l.Index, l.Count, l.Block)
}

// Position is the last ID that a lane issued from a key, in one period if the key is dated.
type Position struct {
	Key, Period string
	Issued      int64
}
