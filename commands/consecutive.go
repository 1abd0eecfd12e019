package commands

import (
	"slices"

	"idmint/backends"
)

// numberReply is room for the longest reply that holds one number.
type numberReply = [32]byte

// IntRange gives one integer reply for each number of a range of non-negative numbers.
func (c *Call) IntRange(r backends.Range) { c.consecutive(r, (*Call).Int) }

// BulkRange gives one bulk reply for each number of a range of non-negative numbers.
func (c *Call) BulkRange(r backends.Range) { c.consecutive(r, (*Call).BulkInt) }

// consecutive encodes one number in a hundred. The others are copies with new last digits.
func (c *Call) consecutive(r backends.Range, encode func(*Call, int64)) {
	for n, left := r.First, r.Len(); left > 0; {
		from := len(c.out)
		encode(c, n)
		copies := min(left-1, 99-n%100)
		if n < 10 {
			copies = 0
		}
		if copies > 0 {
			c.out = appendSuccessors(c.out, from, int(n%100), int(copies))
		}
		n, left = n+1+copies, left-1-copies
	}
}

// appendSuccessors counts on from the reply in out[from:], whose number ends in the two digits of tail.
func appendSuccessors(out []byte, from, tail, count int) []byte {
	var model numberReply
	size := copy(model[:], out[from:])
	at, end := len(out), len(out)+count*size
	out = slices.Grow(out, count*size+len(model))[:end+len(model)]
	for ; at < end; at += size {
		tail++
		*(*numberReply)(out[at:]) = model
		out[at+size-4], out[at+size-3] = '0'+byte(tail/10), '0'+byte(tail%10)
	}
	return out[:end]
}
