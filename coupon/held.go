package coupon

import (
	"errors"
	"fmt"
	"time"

	"idmint/coupon/couponsql"
)

// waitRule reports whether b must wait for the holder of a code, and not pass over the code as known.
// An open import may be a killed attempt with the same codes, which would be lost when it is given up.
type waitRule func(holder, b *batch) bool

// anyOpenImport is the rule for SADD, which gives up after a moment and so cannot deadlock.
func anyOpenImport(holder, b *batch) bool {
	return holder.Stage == couponsql.Receiving && holder.ID != b.ID
}

// olderOpenImport is the rule for imports, whose clients wait long: of two, one must go on.
func olderOpenImport(holder, b *batch) bool {
	return anyOpenImport(holder, b) && (holder.Created < b.Created || holder.Created == b.Created && holder.ID < b.ID)
}

// heldError refuses the codes that an open import holds.
type heldError struct {
	holder  int64
	normals map[string]bool
}

func (e heldError) Error() string {
	return fmt.Sprintf("import %d is still open and holds some of these codes; wait for it, or send COUPON.IMPORT ABORT %[1]d", e.holder)
}

func isHeld(err error) bool {
	_, held := errors.AsType[heldError](err)
	return held
}

// whileHeld repeats an attempt that was held. The one after the deadline is the last.
func whileHeld(deadline time.Time, attempt func(last bool) (held bool)) {
	for {
		last := time.Now().After(deadline)
		if held := attempt(last); last || !held {
			return
		}
		time.Sleep(pollInterval)
	}
}
