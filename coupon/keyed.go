package coupon

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math"
	"math/bits"
)

const secretBytes = 32

func newSecret() []byte {
	secret := make([]byte, secretBytes)
	_, _ = rand.Read(secret) // documented never to fail
	return secret
}

// oracle is AES-256 used as a table of random numbers. It serves one goroutine.
type oracle struct {
	cipher cipher.Block
	block  [aes.BlockSize]byte
}

func newOracle(secret []byte) (*oracle, error) {
	block, err := aes.NewCipher(secret)
	return &oracle{cipher: block}, err
}

// below returns the number under n that stands in a row and column of the table.
// It rejects the few values that would bias it.
func (o *oracle) below(n, row uint64, column int) uint64 {
	for try := uint64(column) << 32; ; try++ {
		binary.LittleEndian.PutUint64(o.block[:8], row)
		binary.LittleEndian.PutUint64(o.block[8:], try)
		o.cipher.Encrypt(o.block[:], o.block[:])
		number, fraction := bits.Mul64(binary.LittleEndian.Uint64(o.block[:]), n)
		if fraction >= n || fraction >= -n%n {
			return number
		}
	}
}

// shuffle is a keyed permutation of the numbers below size: a Feistel network on a square,
// applied again until the result is in range.
type shuffle struct {
	oracle     *oracle
	size, side uint64
}

const (
	shuffleRounds = 10
	minSide       = 16 // a smaller square does not mix well
)

func newShuffle(o *oracle, size int64) shuffle {
	return shuffle{o, uint64(size), max(minSide, uint64(math.Sqrt(float64(size)))+1)}
}

func (s shuffle) forward(n int64) int64 {
	left, right := uint64(n)/s.side, uint64(n)%s.side
	for {
		for round := range shuffleRounds {
			left, right = right, (left+s.oracle.below(s.side, right, round))%s.side
		}
		if result := left*s.side + right; result < s.size {
			return int64(result)
		}
	}
}

func (s shuffle) backward(n int64) int64 {
	left, right := uint64(n)/s.side, uint64(n)%s.side
	for {
		for round := shuffleRounds - 1; round >= 0; round-- {
			left, right = (right+s.side-s.oracle.below(s.side, left, round))%s.side, left
		}
		if result := left*s.side + right; result < s.size {
			return int64(result)
		}
	}
}
