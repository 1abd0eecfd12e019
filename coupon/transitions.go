package coupon

import (
	"errors"
	"time"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// seal gives a whole batch its cursor. A published batch is issued from the start.
func seal(w writer, b *batch) error {
	cursors, err := lockCursors(w, []int64{b.ID})
	if err != nil {
		return err
	}
	cursor := cursors[b.ID]
	if cursor.Exists() {
		return errRestoring
	}
	if b.Sealed = true; b.Published {
		cursor.Value = b.Count
	}
	if !b.Imported {
		b.Secret = nil
	}
	cursor.Save(backends.MirrorBeforeUse)
	return nil
}

// end stops a batch. One whose codes never got out frees its name and its share of the pattern.
func end(b *batch, state couponsql.State, why string) {
	b.State, b.Stage, b.Failure = state, "", why
	if !b.Exposed() {
		b.Name, b.Shape = "", 0
	}
}

// errSuperseded stops a job whose batch was written by somebody else.
var errSuperseded = backends.Unavailable(errors.New("the batch was changed by another node or command"))

// save writes a batch if nobody else has since it was read.
func save(w writer, b *batch, due time.Duration) error {
	saved, err := w.SaveBatch(b, due)
	if err == nil && !saved {
		return errSuperseded
	}
	return err
}
