package conf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"idmint/backends"
)

// workerIDs is how many worker IDs the default generator has. Each lane needs one.
const workerIDs = 1024

// Secret is text that no log or message may show. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return "[redacted]" }

// GoString hides the text from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the text from JSON logs.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Decode reads a flag's value. Kong's own message would quote it.
func (s *Secret) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("text")
	if err != nil {
		return errors.New("needs a value; write one that starts with a dash as --flag=value")
	}
	*s = Secret(token.String())
	return nil
}

// LaneShare is the "1/5" of --lane.
type LaneShare struct{ Index, Count int64 }

// UnmarshalText reads "index/count".
func (l *LaneShare) UnmarshalText(text []byte) error {
	index, count, ok := parsePair(string(text), "/")
	if !ok || index >= count || count > workerIDs {
		return fmt.Errorf("%q is not a lane; write INDEX/COUNT, such as 0/5 to 4/5, with at most %d lanes", text, workerIDs)
	}
	*l = LaneShare{index, count}
	return nil
}

// WorkerRange is the worker IDs of --workers.
type WorkerRange struct{ backends.Range }

// All reports whether the range restricts nothing.
func (w WorkerRange) All() bool { return w.Last == math.MaxInt64 }

// UnmarshalText reads "all", one ID or "first-last".
func (w *WorkerRange) UnmarshalText(text []byte) error {
	span := string(text)
	if span == "all" {
		w.Range = backends.Range{Last: math.MaxInt64}
		return nil
	}
	if !strings.Contains(span, "-") {
		span += "-" + span
	}
	first, last, ok := parsePair(span, "-")
	if !ok || first > last || last >= workerIDs {
		return fmt.Errorf("%q is not a range of worker IDs; write all, or FIRST-LAST within 0-%d", text, workerIDs-1)
	}
	w.Range = backends.Range{First: first, Last: last}
	return nil
}

// parsePair reads two numbers, neither negative, around a separator.
func parsePair(text, separator string) (left, right int64, ok bool) {
	before, after, _ := strings.Cut(text, separator)
	left, leftErr := strconv.ParseInt(strings.TrimSpace(before), 10, 64)
	right, rightErr := strconv.ParseInt(strings.TrimSpace(after), 10, 64)
	return left, right, leftErr == nil && rightErr == nil && left >= 0 && right >= 0
}
