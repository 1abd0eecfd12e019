package couponsql

import (
	"strconv"

	"idmint/backends"
)

// State is where a batch stands in its life.
type State string

// A batch goes from queued through loading to live, and ends in one of the others.
const (
	Queued  State = "queued"
	Loading State = "loading"
	Live    State = "live"
	Drained State = "drained"
	Expired State = "expired"
	Failed  State = "failed"
	Void    State = "void"
)

// Pending reports whether the batch is on its way.
func (s State) Pending() bool { return s == Queued || s == Loading }

// Stage is the next step of a pending batch.
type Stage string

// A generated batch starts at Indexing and an import at Receiving.
const (
	Receiving Stage = "receiving" // takes codes from a client
	Indexing  Stage = "codes"     // fills the unique index
	Paging    Stage = "pages"     // writes the serving order
	Tidying   Stage = "tidying"   // deletes the codes as they were received
	Staging   Stage = "staging"   // fills a set in Redis that no consumer sees
	Listing   Stage = "listing"   // shows that set to consumers
)

// Batch is a row of idmint_coupon_batches, with its cursor.
type Batch struct {
	ID        int64
	Pool      string
	Turn      int64 // its rank in the pool, oldest first
	Imported  bool  // its index rows hold the order of arrival, not the position
	Published bool  // its codes go to an outside Redis
	Recipe    string
	Created   int64
	Expires   int64

	Name       string
	Shape      int64 // the same for batches that draw from the same codes
	State      State
	Stage      Stage
	Sealed     bool // it is whole and has a cursor: its codes are never released
	Count      int64
	Loaded     int64
	Collisions int64
	Spared     int64  // in a void batch, the positions below it stay valid
	Holes      int64  // codes that were voided before their turn
	Secret     []byte // keys its codes while it loads, or an import's shuffle
	Staging    int64  // names the staging set of the latest attempt to publish
	Failure    string
	Token      int64 // new with every write by a job or against one
	Due        int64 // from when any node may take its job

	// These are read with the row and never written.
	HasCursor  bool
	Cursor     int64 // the positions below it have had their turn
	HolesAhead int64 // the holes at or above the cursor
	Now        int64
}

// CursorOf names a batch's cursor.
func CursorOf(batch int64) backends.MarkID {
	return backends.CursorMarks.With(strconv.FormatInt(batch, 10))
}

// Lapsed reports whether the batch was past its expiry when it was read.
func (b *Batch) Lapsed() bool { return b.Expires != 0 && b.Now >= b.Expires }

// Left returns how many codes are still to have their turn.
func (b *Batch) Left() int64 { return b.Count - b.Cursor - b.HolesAhead }

// Issued returns how many codes have been handed out.
func (b *Batch) Issued() int64 { return b.Cursor - b.Holes + b.HolesAhead }

// Exposed reports whether some of its codes may have reached a client.
// A cursor without a seal is what a store that went back in time leaves.
func (b *Batch) Exposed() bool { return b.Sealed || b.HasCursor }

// Abandoned reports whether the batch ended before any code got out, so that its codes are free.
func (b *Batch) Abandoned() bool { return !b.State.Pending() && !b.Exposed() }
