package segment

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"sync"
	"sync/atomic"
)

// index finds a key's sequence without a lock or an allocation. It has a
// bucket for every key that memory may hold, so it never grows.
type index struct {
	seed    maphash.Seed
	buckets []atomic.Pointer[sequence]
	count   atomic.Int64

	mu   sync.Mutex // for changes
	hand int        // where the search for idle keys goes on; Sequences.evicting guards it
}

func newIndex(maxKeys int) *index {
	const mostBuckets = 1 << 26
	size := min(1<<bits.Len(uint(max(maxKeys, 2)-1)), mostBuckets) //nolint:gosec // positive
	return &index{seed: maphash.MakeSeed(), buckets: make([]atomic.Pointer[sequence], size)}
}

func (x *index) bucket(hash uint64) *atomic.Pointer[sequence] {
	return &x.buckets[hash&uint64(len(x.buckets)-1)] //nolint:gosec // positive
}

func (x *index) find(key []byte) *sequence {
	q := x.bucket(maphash.Bytes(x.seed, key)).Load()
	for q != nil && q.key != string(key) {
		q = q.next.Load()
	}
	return q
}

// findOrAdd calls create if the key is missing.
func (x *index) findOrAdd(key []byte, create func() *sequence) *sequence {
	if q := x.find(key); q != nil {
		return q
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	q := x.find(key)
	if q == nil {
		q = create()
		head := x.bucket(maphash.Bytes(x.seed, key))
		q.next.Store(head.Load())
		head.Store(q)
		x.count.Add(1)
	}
	return q
}

// remove leaves q's own link as it is, for a reader that is passing through.
func (x *index) remove(q *sequence) {
	x.mu.Lock()
	defer x.mu.Unlock()
	link := x.bucket(maphash.String(x.seed, q.key))
	for link.Load() != q {
		link = &link.Load().next
	}
	link.Store(q.next.Load())
	x.count.Add(-1)
}

// from yields each sequence with its bucket, once round from the given bucket on.
func (x *index) from(start int) iter.Seq2[int, *sequence] {
	return func(yield func(int, *sequence) bool) {
		for i := range x.buckets {
			at := (start + i) & (len(x.buckets) - 1)
			for q := x.buckets[at].Load(); q != nil; q = q.next.Load() {
				if !yield(at, q) {
					return
				}
			}
		}
	}
}
