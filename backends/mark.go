package backends

import (
	"math"
	"math/rand/v2"
	"strings"
)

// MarkID names a mark: one of the prefixes below, then a name that its scheme chooses.
type MarkID string

// The kinds of mark.
const (
	KeyMarks       MarkID = "key:"       // a sequence or a pool; they share one key space
	PeriodMarks    MarkID = "period:"    // one date's counter of a formatted sequence
	RefMarks       MarkID = "ref:"       // the number that a ref was given
	CursorMarks    MarkID = "cursor:"    // how many of a batch's codes are issued
	GeneratorMarks MarkID = "generator:" // a snowflake layout
	WorkerMarks    MarkID = "worker:"    // a worker ID's ceiling, in Unix milliseconds
	NodeMarks      MarkID = "node:"      // a node's count of its own commits
	// StoreMark holds the store's identity, and as its value the latest revision.
	// It sorts last, so a table that is being restored has it only when whole.
	StoreMark MarkID = "~store"
)

// PoolDefinition is the definition of every key that is a pool.
const PoolDefinition = `{"pool":true}`

// With returns the ID of the mark called name under this prefix.
func (id MarkID) With(name string) MarkID { return id + MarkID(name) }

// Under returns the name that follows prefix, and whether the ID starts with it.
func (id MarkID) Under(prefix MarkID) (string, bool) {
	return strings.CutPrefix(string(id), string(prefix))
}

// Urgency says when a write must reach the node's mirror.
type Urgency uint8

// The urgencies, rising.
const (
	Unchanged       Urgency = iota
	MirrorSoon              // within a second
	MirrorBeforeUse         // before the edit returns
)

// Mark is a row that says how far something has been reserved. Its value only
// rises, except when the holder of its token gives back what it did not use.
type Mark struct {
	ID         MarkID
	Value      int64
	Issued     int64  // the highest value known to have reached a client
	Token      int64  // random, and new with every write; zero if there is no row
	Revision   int64  // of the last change that every node must learn; the higher definition wins a repair
	Listed     bool   // a key that SCAN and EXISTS see
	Definition string // JSON of at most 2 KiB, in the scheme's own shape
	Written    Urgency
}

// Exists reports whether the mark is stored, or saved in this transaction.
func (m *Mark) Exists() bool { return m.Token != 0 }

// Save has the mark written when its transaction commits, under a new token.
func (m *Mark) Save(urgency Urgency) {
	m.Token = 1 + rand.Int64N(math.MaxInt64) //nolint:gosec // seeded by the system; a token is no secret
	m.Written = max(m.Written, urgency)
}

// Edit is one atomic change to some marks.
//
// Apply gets the marks in the order of IDs, locked, and calls Save on those that it changes.
// If it returns an error, its changes are dropped and the caller gets that error.
// It runs on the store's goroutine, perhaps more than once and perhaps after the
// caller has given up: what it computed counts only if the edit returned nil.
type Edit struct {
	IDs   []MarkID
	Apply func(marks []Mark) error
	// ByLatestToken says that Apply acts only on a mark with the last token that this process gave it.
	// Such a mark is not behind the mirror, so it need not be compared with it.
	ByLatestToken bool
}

// IDs returns the ID of each mark.
func IDs(marks []Mark) []MarkID {
	ids := make([]MarkID, len(marks))
	for i := range marks {
		ids[i] = marks[i].ID
	}
	return ids
}
