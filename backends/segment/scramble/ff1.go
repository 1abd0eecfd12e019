package scramble

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	radix  = 10
	rounds = 10
	// batchSize is how many numbers pass through each round together. Their AES
	// blocks do not depend on each other, so the processor overlaps them.
	batchSize = 32
)

// ff1 is FF1 of NIST SP 800-38G in radix 10, for at most 16 digits and 11 bytes of tweak.
// Within those bounds the standard's Q is one block and its y is 64 bits.
type ff1 struct {
	block       cipher.Block
	moduli      [2]uint64 // of the left and the right half
	roundShift  int       // where the round's number goes in Q's last word
	first, last uint64    // the two words of AES(P) xor the tweak
}

// batch is the working memory for up to batchSize numbers.
type batch struct {
	left, right [batchSize]uint64
	blocks      [batchSize][aes.BlockSize]byte
}

func newFF1(block cipher.Block, digits uint8, tweak []byte) ff1 {
	leftDigits := digits / 2
	f := ff1{block: block, moduli: [2]uint64{powerOfTen(leftDigits), powerOfTen(digits - leftDigits)}}
	f.roundShift = (bits.Len64(f.moduli[1]-1) + 7) / 8 * 8

	p := [aes.BlockSize]byte{1, 2, 1, 0, 0, radix, rounds, leftDigits, 11: digits, 15: byte(len(tweak))}
	block.Encrypt(p[:], p[:])
	for i, b := range tweak {
		p[i] ^= b
	}
	f.first, f.last = binary.BigEndian.Uint64(p[:]), binary.BigEndian.Uint64(p[8:])
	return f
}

func powerOfTen(exponent uint8) uint64 { return uint64(math.Pow10(int(exponent))) }

// mix leaves each half's pseudorandom block for the round in b.blocks.
func (f *ff1) mix(b *batch, round uint64, halves []uint64) {
	last := f.last ^ round<<f.roundShift
	for i, half := range halves {
		binary.BigEndian.PutUint64(b.blocks[i][:], f.first)
		binary.BigEndian.PutUint64(b.blocks[i][8:], last^half)
	}
	for i := range halves {
		f.block.Encrypt(b.blocks[i][:], b.blocks[i][:])
	}
}

// encrypt enciphers at most batchSize numbers in place.
func (f *ff1) encrypt(b *batch, numbers []uint64) {
	left, right := b.left[:len(numbers)], b.right[:len(numbers)]
	for i, number := range numbers {
		left[i], right[i] = number/f.moduli[1], number%f.moduli[1]
	}
	for round := range uint64(rounds) {
		f.mix(b, round, right)
		modulus := f.moduli[round%2]
		for i := range left {
			sum := left[i] + binary.BigEndian.Uint64(b.blocks[i][:])%modulus
			left[i] = min(sum, sum-modulus) // the difference wraps if sum is the smaller
		}
		left, right = right, left
	}
	for i := range numbers {
		numbers[i] = left[i]*f.moduli[1] + right[i]
	}
}

func (f *ff1) decrypt(b *batch, number uint64) uint64 {
	left, right := number/f.moduli[1], number%f.moduli[1]
	for done := range uint64(rounds) {
		round := rounds - 1 - done
		f.mix(b, round, []uint64{left})
		modulus := f.moduli[round%2]
		left, right = (right+modulus-binary.BigEndian.Uint64(b.blocks[0][:])%modulus)%modulus, left
	}
	return left*f.moduli[1] + right
}
