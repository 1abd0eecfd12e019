// Package objectid issues MongoDB ObjectIds. It needs no store.
package objectid

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// TextLength is the length of an ID in hex.
	TextLength = 24

	counterAt     = 9
	counterValues = 1 << 24
)

// ID is laid out as follows, each field big-endian:
//
//	| Unix seconds, unsigned: 4 bytes | random: 5 bytes | counter: 3 bytes |
type ID [12]byte

var errMalformed = errors.New("an ObjectId is 24 hex digits")

// Parse reads an ID in hex of either case.
func Parse(text []byte) (id ID, err error) {
	if len(text) != TextLength {
		return ID{}, errMalformed
	}
	if _, err := hex.Decode(id[:], text); err != nil {
		return ID{}, errMalformed
	}
	return id, nil
}

// Text is an ID in lower-case hex.
type Text = [TextLength]byte

// Encode writes the ID's text.
func (id *ID) Encode(text *Text) { hex.Encode(text[:], id[:]) }

// EncodeOver is Encode for a text that shows old, and faster if only their counters differ.
func (id *ID) EncodeOver(text *Text, old *ID) {
	if [counterAt]byte(id[:]) == [counterAt]byte(old[:]) {
		hex.Encode(text[2*counterAt:], id[counterAt:])
	} else {
		id.Encode(text)
	}
}

// Time returns the second in which the ID was made.
func (id *ID) Time() time.Time { return time.Unix(int64(binary.BigEndian.Uint32(id[:])), 0) }

// Generator is safe for concurrent use.
//
// It draws new random bytes before the counter comes round, so neither
// 2^24 IDs in one second nor a clock that steps back can repeat one.
type Generator struct {
	now    func() time.Time
	random io.Reader

	mu     sync.Mutex
	seed   [8]byte // the random bytes and the counter's first value
	issued uint64
}

// New returns a generator that reads the given clock and randomness.
func New(now func() time.Time, random io.Reader) *Generator {
	return &Generator{now: now, random: random}
}

// Fill overwrites ids with new ones.
func (g *Generator) Fill(ids []ID) error {
	seconds := uint32(g.now().Unix()) // the format wraps in 2106
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range ids {
		if g.issued%counterValues == 0 {
			if _, err := io.ReadFull(g.random, g.seed[:]); err != nil {
				return fmt.Errorf("reading random bytes: %w", err)
			}
		}
		seed := binary.BigEndian.Uint64(g.seed[:])
		binary.BigEndian.PutUint32(ids[i][:], seconds)
		binary.BigEndian.PutUint64(ids[i][4:], seed-seed%counterValues+(seed+g.issued)%counterValues)
		g.issued++
	}
	return nil
}

// Issued returns how many IDs the generator has made.
func (g *Generator) Issued() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.issued
}
