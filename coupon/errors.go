package coupon

import (
	"errors"
	"fmt"

	"idmint/backends"
)

// The kinds of refusal that only coupons have.
const (
	KindNoPool   backends.Kind = "NOPOOL"
	KindNoCoupon backends.Kind = "NOCOUPON"
	KindNotOwner backends.Kind = "NOTOWNER"
	KindExpired  backends.Kind = "EXPIRED"
	KindVoid     backends.Kind = "VOID"
)

// No error quotes a code.
var (
	// ErrOnItsWay answers a draw from an empty pool that is about to have codes.
	ErrOnItsWay = backends.Unavailable(errors.New("the pool is empty and a batch is on its way"))
	// ErrNoBatch answers an ID that no batch has.
	ErrNoBatch = errors.New("no such batch; COUPON.BATCHES lists those of a pool")

	errNoPool   = backends.Refusal(KindNoPool, "no such pool; make one with COUPON.GENERATE or SADD")
	errNoCoupon = backends.Refusal(KindNoCoupon, "no such code has been issued")
	errNotOwner = backends.Refusal(KindNotOwner, "the code belongs to another owner")
	errExpired  = backends.Refusal(KindExpired, "the coupon has expired")
	errVoid     = backends.Refusal(KindVoid, "the coupon has been voided")

	errNoRedis   = errors.New("TO REDIS needs a Redis to publish to; start idmint with --publish-redis")
	errRestoring = backends.Unavailable(errors.New("the store's coupon tables are incomplete; is the store being restored?"))
)

// errNotWhole refuses to work on the codes of a batch that is not sealed.
func errNotWhole(b *batch) error {
	if b.State.Pending() {
		return backends.Unavailable(errors.New("the batch is still loading; COUPON.BATCH shows its progress"))
	}
	return fmt.Errorf("the batch is %s and has no codes", b.State)
}

// hopeless is the failure of a job that another attempt would not mend.
type hopeless struct{ error }
