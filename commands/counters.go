package commands

import (
	"errors"
	"fmt"
	"slices"

	"idmint/backends"
	"idmint/backends/segment"
	"idmint/server"
)

var errNotPositive = errors.New("the increment must be 1 or more: a counter that stood still or went down would repeat IDs; use GET to read it")

type counterFamily struct {
	sequences    *segment.Sequences
	ignoreExpire func(key string) bool
}

// Counters returns the sequence commands that Redis also has.
func Counters(sequences *segment.Sequences, ignoreExpire func(key string) bool) []Command {
	f, warm := counterFamily{sequences, ignoreExpire}, warming(sequences)
	return []Command{{
		Name: "INCR", Group: SequenceGroup, Syntax: "key", Summary: "Returns the next ID of a sequence.",
		Reply: "An integer, unique across nodes and rising on each. An unknown key starts at 1, unless `--auto-create` is off.",
		Arity: 2, Role: Issue, Keys: FirstKey, Draws: true, Waits: true, Overlap: ByKey, Warm: warm, Try: f.tryIncr, Run: f.incr,
	}, {
		Name: "INCRBY", Group: SequenceGroup, Syntax: "key n", Summary: "Reserves n consecutive IDs and returns the last.",
		Reply: "An integer; it and the `n` - 1 before it belong to the caller. `n` is at least 1, and in a lane at most its block.",
		Arity: 3, Role: Issue, Keys: FirstKey, Draws: true, Waits: true, Overlap: ByKey, Warm: warm, Try: f.tryIncr, Run: f.incr,
	}, {
		Name: "GET", Group: SequenceGroup, Syntax: "key", Summary: "Returns the last ID that this node issued from a sequence.",
		Reply: "A bulk string, or nil for an unknown key. A later SET raises it. If this node has issued none, and always for STRICT, it is the stored mark: " +
			"no ID above that has been issued anywhere. Refused for SCRAMBLE and FORMAT.",
		Arity: 2, Role: Read, Keys: FirstKey, Waits: true, Overlap: ByKey, Warm: warm, Try: f.tryGet, Run: f.get,
	}, {
		Name: "MGET", Group: SequenceGroup, Syntax: "key [key ...]", Summary: "Returns what GET would for each key.",
		Reply: "An array, with nil where GET would be refused.",
		Arity: -2, Role: Read, Keys: AllKeys, Waits: true, Run: f.mget,
	}, {
		Name: "SET", Group: SequenceGroup, Syntax: "key n [NX]", Summary: "Makes a sequence go on above n.",
		Reply: "OK, from when on no node in touch with the store issues `n` or less; a lone node goes on at `n` + 1. " +
			"An `n` below an ID that is known to be issued is an error. With NX it is SETNX, and answers OK or nil. " +
			"Without NX it needs the admin role. EX and PX are ignored for keys with `ignore_expire`, and else refused.",
		Arity: -3, Role: Issue, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.set,
	}, {
		Name: "SETNX", Group: SequenceGroup, Syntax: "key n", Summary: "Creates a sequence that goes on above n, unless the key exists.",
		Reply: "1 if it created the key, else 0.",
		Arity: 3, Role: Issue, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.setnx,
	}}
}

func warming(sequences *segment.Sequences) func([]server.Request) {
	return func(requests []server.Request) {
		if !sequences.WorthWarming() {
			return
		}
		var keys [segment.WarmAtOnce][]byte
		for part := range slices.Chunk(requests, len(keys)) {
			for i, request := range part {
				keys[i] = request.Args[min(1, len(request.Args)-1)]
			}
			sequences.Warm(keys[:len(part)])
		}
	}
}

func incrWant(c *Call) (want segment.Want, err error) {
	want = segment.Want{Units: c.Portion(1), Size: 1, Integers: true}
	if len(c.Args) == 3 {
		if want.Size, err = c.Integer(2); err == nil && want.Size < 1 {
			err = errNotPositive
		}
	}
	return want, err
}

func (f counterFamily) tryIncr(c *Call) bool {
	want, err := incrWant(c)
	if err != nil {
		return false
	}
	drawn := segment.Drawn{Ranges: c.Ranges[:0]}
	ok := f.sequences.TryDraw(c.Args[1], want, &drawn)
	if ok {
		writeIntegers(c, want, &drawn)
	}
	return ok
}

func (f counterFamily) incr(c *Call) error {
	want, err := incrWant(c)
	if err != nil {
		return err
	}
	drawn, err := f.sequences.Draw(c.Context(), c.Args[1], want, c.Ranges[:0])
	if err == nil {
		writeIntegers(c, want, &drawn)
	}
	return err
}

func writeIntegers(c *Call, want segment.Want, drawn *segment.Drawn) {
	c.Repeat, c.Ranges = drawn.Units, drawn.Ranges
	if drawn.Form != nil {
		c.IDs = drawn.Form.Numbers(c.IDs[:0], drawn.Ranges)
		for _, id := range c.IDs {
			c.Int(id)
		}
		return
	}
	for _, r := range drawn.Ranges {
		if want.Size > 1 || r.First == r.Last {
			c.Int(r.Last)
		} else {
			c.IntRange(r)
		}
	}
}

func (f counterFamily) tryGet(c *Call) bool {
	last, ok := f.sequences.Peek(c.Args[1])
	if ok {
		c.BulkInt(last)
	}
	return ok
}

func (f counterFamily) get(c *Call) error {
	readings, err := f.sequences.Get(c.Context(), c.Args[1:])
	if err != nil {
		return err
	}
	writeReading(c, readings[0])
	return readings[0].Err
}

func (f counterFamily) mget(c *Call) error {
	readings, err := f.sequences.Get(c.Context(), c.Args[1:])
	if err != nil {
		return err
	}
	c.Array(len(readings))
	for _, reading := range readings {
		writeReading(c, reading)
	}
	return nil
}

func writeReading(c *Call, reading segment.Reading) {
	if reading.Found {
		c.BulkInt(reading.Value)
	} else {
		c.Nil()
	}
}

func (f counterFamily) set(c *Call) error {
	ifAbsent, err := f.setOptions(c)
	if err != nil {
		return err
	}
	n, err := floorArgument(c)
	if err != nil {
		return err
	}
	done := true
	switch {
	case ifAbsent:
		done, err = f.sequences.SetIfAbsent(c.Context(), c.Text(1), n)
	case c.session.user.Role.includes(Admin):
		err = f.sequences.Set(c.Context(), c.Text(1), n)
	default:
		err = backends.Refusal("NOPERM", "this user has no permissions to run the 'set' command without NX; it needs the admin role")
	}
	if done {
		c.OK()
	} else {
		c.Nil()
	}
	return err
}

func (f counterFamily) setOptions(c *Call) (ifAbsent bool, err error) {
	for i := 3; i < len(c.Args); i++ {
		switch expires := c.Is(i, "EX") || c.Is(i, "PX") || c.Is(i, "EXAT") || c.Is(i, "PXAT"); {
		case c.Is(i, "NX"):
			ifAbsent = true
		case c.Is(i, "KEEPTTL"):
		case c.Is(i, "XX") && !ifAbsent, c.Is(i, "GET"):
			return false, errors.New("SET takes only NX here: use EXISTS or GET, and then SET")
		case !expires || i+1 == len(c.Args):
			return false, ErrSyntax
		case !f.ignoreExpire(c.Text(1)):
			return false, fmt.Errorf("SET with an expiry is refused: %s", expiryReason)
		default:
			i++
		}
	}
	return ifAbsent, nil
}

func (f counterFamily) setnx(c *Call) error {
	n, err := floorArgument(c)
	if err != nil {
		return err
	}
	created, err := f.sequences.SetIfAbsent(c.Context(), c.Text(1), n)
	c.Bool(created)
	return err
}

func floorArgument(c *Call) (int64, error) {
	n, err := c.Integer(2)
	if err == nil && n < 0 {
		err = errors.New("a sequence has no negative IDs: set it to 0 or more")
	}
	return n, err
}
