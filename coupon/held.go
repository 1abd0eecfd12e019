package coupon

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"idmint/coupon/couponsql"
)

// outranks reports whether b must wait for the holder of a code, and not pass over the code as known.
// An open import may be a killed attempt with the same codes, which would be lost when it is given up.
// Of two open imports only the younger waits, so that one of them ends.
func outranks(holder, b *batch) bool {
	return holder.Stage == couponsql.Receiving &&
		(b.Stage != couponsql.Receiving || holder.Created < b.Created || holder.Created == b.Created && holder.ID < b.ID)
}

// heldError refuses arrivals whose codes an open import holds.
type heldError struct {
	holder   int64
	arrivals []arrival
}

func (e heldError) Error() string {
	return fmt.Sprintf("import %d is still open and holds some of these codes; wait for it, or send COUPON.IMPORT ABORT %[1]d", e.holder)
}

func isHeld(err error) bool {
	_, held := errors.AsType[heldError](err)
	return held
}

// heldPauses yields how long to pause before each attempt, for as long as a client is kept waiting.
func heldPauses() iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		deadline := time.Now().Add(briefWait)
		for more := yield(0); more && time.Now().Before(deadline); {
			more = yield(pollInterval)
		}
	}
}
