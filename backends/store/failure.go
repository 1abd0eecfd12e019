package store

import (
	"context"
	"errors"
	"fmt"

	"idmint/backends"
)

// cause is what a failed statement means for its transaction.
type cause uint8

const (
	causeOther        cause = iota
	causeConflict           // lost a race; a new attempt will see the winner's rows
	causeDisconnect         // a new attempt gets a new connection
	causeMissingTable       // nothing was ever stored here, or a restore is under way
	causeInDoubt            // COMMIT was sent: it may have happened, or may still happen
)

// failure is an error of the database, as opposed to a refusal by our own logic.
type failure struct {
	cause cause
	err   error
}

func (f *failure) Error() string { return "the store failed: " + f.err.Error() }
func (f *failure) Unwrap() error { return f.err }

var (
	// ErrStartOver makes a transaction begin again when its work or its Guard returns it before the commit.
	ErrStartOver = backends.Unavailable(&failure{causeConflict, errors.New("the transaction had to start over")})

	// ErrTimeout refuses a request whose time ran out.
	ErrTimeout = backends.Unavailable(&failure{causeOther, errTimeout})

	// errConflict stands in for the database's text, which quotes the row: that may be a coupon code.
	errConflict = errors.New("a transaction kept conflicting with others")
	errTimeout  = fmt.Errorf("no answer within %v", backends.Patience)
)

// failed turns an error of the database into TRYAGAIN, and notes it for Health.
func (d *database) failed(err error) error {
	if err == nil {
		return nil
	}
	f := d.dialect.explain(err)
	switch {
	case f.cause == causeConflict:
		f.err = errConflict
	case errors.Is(err, context.Canceled):
	case f.cause == causeMissingTable && d.Health().ID == "": // a store that is yet to be made
	case errors.Is(err, context.DeadlineExceeded):
		f.err = errTimeout
		fallthrough
	default:
		d.health.failed(f.err)
	}
	return backends.Unavailable(f)
}

// causeOf reports whether err came from the database, and with what cause.
func causeOf(err error) (cause, bool) {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.cause, true
	}
	return causeOther, false
}
