// Package uuid issues the UUIDs of RFC 9562, versions 4 and 7. It needs no store.
package uuid

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"
)

// TextLength is the length of a UUID's canonical text.
const TextLength = 36

// Version is a kind of UUID.
type Version uint64

// The versions on offer. V4 is 122 random bits. V7 uses the RFC's fixed-length counter:
//
//	| Unix ms: 48 | version: 4 | counter: 12 | variant: 2 | counter: 30 | random: 32 |
//
// Each millisecond starts the counter at a random value in its lower half.
const (
	V4 Version = 4
	V7 Version = 7
)

const (
	counterBits    = 42
	lowCounterBits = 30
)

// ID is a UUID.
type ID [16]byte

type halves struct{ high, low uint64 }

// pack writes the version and the variant over the bits in their places.
func pack(version Version, bits halves) (id ID) {
	binary.BigEndian.PutUint64(id[:], bits.high&^0xf000|uint64(version)<<12)
	binary.BigEndian.PutUint64(id[8:], bits.low&^(3<<62)|2<<62)
	return id
}

// Text is a UUID in its canonical form.
type Text = [TextLength]byte

// Encode writes the canonical text.
func (id *ID) Encode(text *Text) {
	hex.Encode(text[:], id[:4])
	hex.Encode(text[9:], id[4:6])
	hex.Encode(text[14:], id[6:8])
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
	id.encodeLowHalf(text)
}

// EncodeOver is Encode for a text that shows old, and faster if they start alike.
func (id *ID) EncodeOver(text *Text, old *ID) {
	if [8]byte(id[:]) == [8]byte(old[:]) {
		id.encodeLowHalf(text)
	} else {
		id.Encode(text)
	}
}

func (id *ID) encodeLowHalf(text *Text) {
	hex.Encode(text[19:], id[8:10])
	hex.Encode(text[24:], id[10:])
}

// Generator is safe for concurrent use. Its V7 IDs rise strictly, whatever the clock does.
//
// Random bits come from ChaCha8, seeded afresh in each millisecond of use, so
// copies of a running virtual machine part ways at once.
type Generator struct {
	now     func() time.Time
	entropy io.Reader

	mu          sync.Mutex
	seed        [32]byte
	seededMS    int64
	random      rand.ChaCha8
	ms, counter uint64 // of the last V7
	issued      uint64
}

// New returns a generator that reads the given clock and randomness.
func New(now func() time.Time, entropy io.Reader) *Generator {
	return &Generator{now: now, entropy: entropy, seededMS: -1}
}

// Fill overwrites ids with new ones.
func (g *Generator) Fill(version Version, ids []ID) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	nowMS := max(0, g.now().UnixMilli())
	if nowMS != g.seededMS {
		if _, err := io.ReadFull(g.entropy, g.seed[:]); err != nil {
			return fmt.Errorf("reading random bytes: %w", err)
		}
		g.random.Seed(g.seed)
		g.seededMS = nowMS
	}
	for i := range ids {
		if version == V7 {
			ids[i] = pack(V7, g.nextV7(uint64(nowMS)))
		} else {
			ids[i] = pack(V4, halves{g.random.Uint64(), g.random.Uint64()})
		}
	}
	g.issued += uint64(len(ids))
	return nil
}

func (g *Generator) nextV7(nowMS uint64) halves {
	g.counter++
	if nowMS > g.ms || g.counter == 1<<counterBits {
		g.ms, g.counter = max(nowMS, g.ms+1), g.random.Uint64()%(1<<(counterBits-1))
	}
	return halves{g.ms<<16 | g.counter>>lowCounterBits, g.counter<<32 | g.random.Uint64()>>32}
}

// Issued returns how many IDs the generator has made.
func (g *Generator) Issued() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.issued
}
