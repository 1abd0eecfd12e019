package segment

import (
	"hash/maphash"
	"sync/atomic"
)

// WarmAtOnce is how many keys one call of Warm takes.
const WarmAtOnce = 64

// WorthWarming reports whether the keys have outgrown the processor's cache.
func (s *Sequences) WorthWarming() bool { return s.Count() > 4096 }

// Warm brings what draws on the keys will read into the processor's cache. Finding one key waits
// for three loads from memory in a row; here each of the three overlaps with those of the other keys.
func (s *Sequences) Warm(keys [][]byte) {
	var buckets [WarmAtOnce]*atomic.Pointer[sequence]
	var found [WarmAtOnce]*sequence
	for i, key := range keys {
		buckets[i] = s.index.bucket(maphash.Bytes(s.index.seed, key))
	}
	for i := range keys {
		found[i] = buckets[i].Load()
	}
	touch(found[:len(keys)])
}

// touch reads a word from each cache line that a draw uses. Nothing depends on the values, so it
// takes no lock; the sum and the directives only keep the compiler from dropping the reads.
//
//go:norace
//go:noinline
func touch(sequences []*sequence) (sum int64) {
	for _, q := range sequences {
		if q != nil {
			sum += int64(len(q.key)) + q.bounds.above + q.held.count + q.demand.drawn
		}
	}
	for _, q := range sequences {
		if q != nil && q.key != "" {
			sum += int64(q.key[0])
			if next := q.next.Load(); next != nil {
				sum += int64(len(next.key)) + next.bounds.above + next.held.count
			}
		}
	}
	return sum
}
