package commands

import (
	"context"
	"errors"
	"fmt"

	"idmint/backends"
	"idmint/server"
)

// Errors that Redis also has, in its words.
var (
	ErrSyntax     = errors.New("syntax error")
	ErrNotInteger = errors.New("value is not an integer or out of range")
)

// maxPortion is how many IDs one call draws for a run, unless a single command asks for more.
const maxPortion = 16384

// Call is a command on its way to a reply. It belongs to the handler until that returns.
type Call struct {
	// Args starts with the command's name. The bytes are the read buffer's: copy what
	// may outlive the handler, such as anything that an Edit's Apply uses.
	Args [][]byte

	// Repeat is how many identical commands the call stands for; 1 unless the command Draws.
	// A handler that can answer only the first few lowers it (to 1 or more) and is called
	// again for the others, so that each gets the reply it would have got alone.
	Repeat int

	// Ranges and IDs are scratch space: fill c.IDs[:0], and store the result back to reuse it.
	Ranges []backends.Range
	IDs    []int64

	session *session
	out     []byte
	start   int  // where this call's replies begin in out
	large   bool // it holds one of the table's turns for large draws
}

// Context ends only when the server gives up on a drain; the store sets its own deadlines.
func (c *Call) Context() context.Context { return c.session.ctx }

// Text returns a copy of argument i.
func (c *Call) Text(i int) string { return string(c.Args[i]) }

// textsFrom returns copies of the arguments from i on.
func (c *Call) textsFrom(i int) []string {
	texts := make([]string, len(c.Args)-i)
	for n := range texts {
		texts[n] = c.Text(i + n)
	}
	return texts
}

// Is reports whether argument i is the keyword, in any case.
func (c *Call) Is(i int, keyword string) bool {
	return i < len(c.Args) && isKeyword(c.Args[i], keyword)
}

// Name returns a copy of argument i, or refuses one that is too long for what it is: "owner", "ref".
func (c *Call) Name(i int, what string) (string, error) {
	if err := checkLength(c.Args[i], what); err != nil {
		return "", err
	}
	return c.Text(i), nil
}

// label returns argument i as an owner, a ref or a name, none of which may be empty.
func (c *Call) label(i int, what string) (string, error) {
	if len(c.Args[i]) == 0 {
		return "", fmt.Errorf("the %s must not be empty", what)
	}
	return c.Name(i, what)
}

// Integer reads argument i.
func (c *Call) Integer(i int) (int64, error) { return parseInteger(c.Args[i]) }

// Count reads argument i as the count of one draw, from 1 to backends.MaxDraw.
func (c *Call) Count(i int) (int, error) {
	n, err := c.Integer(i)
	if err != nil {
		return 0, err
	}
	if n < 1 || n > backends.MaxDraw {
		return 0, fmt.Errorf("count must be from 1 to %d; draw more in several commands", backends.MaxDraw)
	}
	return int(n), nil
}

// Portion returns how many IDs to draw when each command wants the given number: Repeat * each,
// after lowering Repeat so that the reply stays modest. Call it before any draw with a count.
func (c *Call) Portion(each int) int {
	if each > maxPortion && !c.large {
		c.session.table.largeDraws <- struct{}{}
		c.large = true
	}
	if c.Repeat*each > maxPortion {
		c.Repeat = max(1, maxPortion/each)
	}
	return c.Repeat * each
}

// Permit refuses a key outside the user's prefixes. The error does not name the key.
func (c *Call) Permit(key string) error { return c.session.user.permit(key) }

// Restricted reports whether the user has prefixes, so that Permit can refuse.
func (c *Call) Restricted() bool { return len(c.session.user.Prefixes) > 0 }

func parseInteger(arg []byte) (int64, error) {
	n, ok := server.ParseInt(arg)
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

func checkLength(name []byte, what string) error {
	if len(name) > backends.MaxNameBytes {
		return fmt.Errorf("the %s has %d bytes; the limit is %d", what, len(name), backends.MaxNameBytes)
	}
	return nil
}

// isKeyword compares with an upper-case keyword, folding ASCII only.
func isKeyword(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, b := range arg {
		if upper(b) != keyword[i] {
			return false
		}
	}
	return true
}

func upper(b byte) byte {
	if 'a' <= b && b <= 'z' {
		return b - 'a' + 'A'
	}
	return b
}
