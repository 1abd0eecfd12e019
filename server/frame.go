package server

import (
	"bytes"
	"fmt"
)

// protocolError is input that is not RESP or is past a limit. Nothing after it is run.
type protocolError string

func (e protocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArrayLength protocolError = "invalid multibulk length"
	errBulkLength  protocolError = "invalid bulk length"
	errBulkEnd     protocolError = "a bulk string must end with CRLF"
	errLongInline  protocolError = "too big inline request"
	errQuotes      protocolError = "unbalanced quotes in request"
	errHTTP        protocolError = "this port speaks the Redis protocol, not HTTP"
)

// frameLimits bounds a frame, with the errors that Redis gives past each bound.
type frameLimits struct {
	args, bytes               int64
	inlineBytes, batch        int
	tooManyArgs, tooManyBytes protocolError
}

var (
	userLimits = &frameLimits{MaxArgs, MaxCommandBytes, MaxInlineBytes, maxBatch, errArrayLength, errBulkLength}
	// A stranger's requests are taken singly, because any of them may lift the limits for the next.
	strangerLimits = &frameLimits{
		MaxStrangerArgs, MaxStrangerBytes, MaxStrangerBytes, 1,
		"unauthenticated multibulk length", "unauthenticated bulk length",
	}
)

// progress is how far an unfinished frame has been checked. Its methods
// go on from there, and return the frame's size, or zero if it is not whole.
type progress struct {
	checked  int
	argsLeft int64
}

func (p *progress) line(input []byte, limits *frameLimits) (int, error) {
	input = input[:min(len(input), limits.inlineBytes)]
	p.checked = min(p.checked, len(input)) // RESET can lower the limit in the middle of a line
	if i := bytes.IndexByte(input[p.checked:], '\n'); i >= 0 {
		return p.checked + i + 1, nil
	}
	if p.checked = len(input); p.checked == limits.inlineBytes {
		return 0, errLongInline
	}
	return 0, nil
}

// array appends the arguments that it passes to args, unless that is nil.
func (p *progress) array(input []byte, limits *frameLimits, args *[][]byte) (int, error) {
	at, left := p.checked, p.argsLeft
	if at == 0 {
		var valid bool
		if left, at, valid = digit(input, 1); !valid {
			left, at, valid = length(input, 1)
		}
		switch {
		case !valid || left > MaxArgs:
			return 0, errArrayLength
		case left > limits.args:
			return 0, limits.tooManyArgs
		case at == 0:
			return 0, nil
		}
	}
	for ; left > 0 && at < len(input); left-- {
		if input[at] != '$' {
			return 0, protocolError(fmt.Sprintf("expected '$', got '%s'", input[at:at+1]))
		}
		size, from, valid := digit(input, at+1)
		if !valid {
			size, from, valid = length(input, at+1)
		}
		to := from + int(size)
		switch {
		case !valid || size < 0 || size > MaxCommandBytes:
			return 0, errBulkLength
		case from > 0 && int64(to+2) > limits.bytes:
			return 0, limits.tooManyBytes
		case from == 0 || to+2 > len(input):
			*p = progress{at, left}
			return 0, nil
		case input[to] != '\r' || input[to+1] != '\n':
			return 0, errBulkEnd
		}
		if args != nil {
			*args = append(*args, input[from:to:to])
		}
		at = to + len("\r\n")
	}
	if left > 0 {
		*p = progress{at, left}
		return 0, nil
	}
	return at, nil
}

// digit is length for a whole number of one digit. It is small enough to be inlined.
func digit(input []byte, at int) (n int64, next int, valid bool) {
	line := input[at:]
	if len(line) > 2 && line[0]-'0' <= 9 && string(line[1:3]) == "\r\n" {
		return int64(line[0] - '0'), at + 3, true
	}
	return 0, 0, false
}

// length reads the number and CRLF at input[at:]. next is zero while they may still be coming.
func length(input []byte, at int) (n int64, next int, valid bool) {
	const maxLine = len("-9223372036854775808\r\n")
	line := input[at:min(len(input), at+maxLine)]
	if len(line) > 3 && line[0]-'1' <= 8 && line[1]-'0' <= 9 && string(line[2:4]) == "\r\n" {
		return int64(line[0]-'0')*10 + int64(line[1]-'0'), at + 4, true
	}
	for i, b := range line {
		if b == '\n' {
			if i == 0 || line[i-1] != '\r' {
				return 0, 0, false
			}
			n, valid = ParseInt(line[:i-1])
			return n, at + i + 1, valid
		}
	}
	return 0, 0, len(line) < maxLine
}
