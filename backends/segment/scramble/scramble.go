// Package scramble is a keyed permutation of a counter onto numbers of a fixed length.
package scramble

import (
	"crypto/aes"
	"fmt"
	"slices"
	"sync"
)

// The lengths on offer: FF1 needs a million values, and 15 digits fit a JavaScript number.
const (
	MinDigits = 6
	MaxDigits = 15
)

// Permutation maps the indexes from 0 to Size()-1 onto the numbers of one length.
// It is safe for concurrent use.
//
// FF1 permutes all strings of that length. Applying it again to a result with a
// leading zero (cycle-walking) makes it a permutation of those without one.
type Permutation struct {
	cipher ff1
	lowest int64
}

// A cipher.Block's arguments escape, so the working memory cannot live on the stack.
var batches = sync.Pool{New: func() any { return new(batch) }}

// New returns the permutation that an AES key selects.
func New(key []byte, digits int) (*Permutation, error) {
	if digits < MinDigits || digits > MaxDigits {
		return nil, fmt.Errorf("SCRAMBLE takes %d to %d digits, not %d", MinDigits, MaxDigits, digits)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("KEY must be 32, 48 or 64 hex digits, not %d", 2*len(key))
	}
	return &Permutation{newFF1(block, uint8(digits), nil), int64(powerOfTen(uint8(digits) - 1))}, nil
}

// Size returns how many numbers there are.
func (p *Permutation) Size() int64 { return 9 * p.lowest }

// Encode replaces each index with its number. An index out of range has no
// number of its own, so Encode panics rather than return another's.
func (p *Permutation) Encode(indexes []int64) {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	for chunk := range slices.Chunk(indexes, batchSize) {
		p.encodeBatch(b, chunk)
	}
}

func (p *Permutation) encodeBatch(b *batch, indexes []int64) {
	var numbers [batchSize]uint64
	var places [batchSize]int
	for i, index := range indexes {
		if index < 0 || index >= p.Size() {
			panic("scramble: index out of range")
		}
		numbers[i], places[i] = uint64(index+p.lowest), i
	}
	for walking := numbers[:len(indexes)]; len(walking) > 0; {
		p.cipher.encrypt(b, walking)
		kept := 0
		for i, number := range walking {
			id := int64(number)
			indexes[places[i]] = id
			if id < p.lowest {
				walking[kept], places[kept] = number, places[i]
				kept++
			}
		}
		walking = walking[:kept]
	}
}

// Decode returns the index of a number, or false if it has the wrong length.
func (p *Permutation) Decode(id int64) (index int64, ok bool) {
	if id < p.lowest || id-p.lowest >= p.Size() {
		return 0, false
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	for {
		id = int64(p.cipher.decrypt(b, uint64(id)))
		if id >= p.lowest {
			return id - p.lowest, true
		}
	}
}
