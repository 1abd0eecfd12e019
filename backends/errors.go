// Package backends holds the words that the schemes and the store share.
package backends

import "errors"

// Kind is the class of a refusal that a client can act on.
type Kind string

// The kinds that more than one scheme uses.
const (
	KindOther     Kind = "ERR"
	KindTryAgain  Kind = "TRYAGAIN"
	KindWrongType Kind = "WRONGTYPE"
)

// Error is a refusal of a particular kind.
type Error struct {
	Kind  Kind
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// ErrWrongType refuses a sequence command on a pool, and the reverse.
var ErrWrongType = Refusal(KindWrongType, "Operation against a key holding the wrong kind of value")

// Refusal returns an error of the given kind.
func Refusal(kind Kind, text string) error { return &Error{kind, errors.New(text)} }

// Unavailable marks a request that cannot be served safely now, but may be later.
func Unavailable(cause error) error { return &Error{KindTryAgain, cause} }

// KindOf returns the kind of the outermost Error in err, or KindOther.
func KindOf(err error) Kind {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Kind
	}
	return KindOther
}
