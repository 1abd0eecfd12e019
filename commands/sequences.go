package commands

import (
	"cmp"
	"errors"
	"fmt"

	"idmint/backends"
	"idmint/backends/segment"
)

type sequenceFamily struct{ sequences *segment.Sequences }

// Sequences returns the SEQ commands.
func Sequences(sequences *segment.Sequences) []Command {
	f := sequenceFamily{sequences}
	return []Command{{
		Name: "SEQ.CREATE", Group: SequenceGroup,
		Syntax:  "key [START n] [MAX n] [STEP n] [STRICT] [SCRAMBLE digits [KEY hex]] [FORMAT template [TZ zone]]",
		Summary: "Defines a sequence.",
		Reply: "OK, also for the same definition again; an error for another. START (default 1) is the first ID and MAX the last; " +
			"STEP (default 1,000) is the least that a node leases. [Choosing a scheme](schemes.md) explains STRICT, SCRAMBLE and FORMAT.",
		Arity: -2, Role: Admin, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.create,
	}, {
		Name: "SEQ.NEXT", Group: SequenceGroup, Syntax: "key [count]", Summary: "Returns the next IDs of any kind of sequence, as text.",
		Reply: "A bulk string, or with `count` an array of them: all of them, or an error.",
		Arity: -2, Role: Issue, Keys: FirstKey, Draws: true, Waits: true, Overlap: ByKey, Warm: warming(sequences), Try: f.tryNext, Run: f.next,
	}, {
		Name: "SEQ.TAKE", Group: SequenceGroup, Syntax: "key ref", Summary: "Returns the next ID of a STRICT sequence, or the one that ref already has.",
		Reply: "A bulk string. The same `ref` always gets the same ID, so a retry leaves no gap.",
		Arity: 3, Role: Issue, Keys: FirstKey, Stretch: f.take,
	}, {
		Name: "SEQ.ALTER", Group: SequenceGroup, Syntax: "key [STRICT|SEGMENT] [STEP n] [MAX n] [ABOVE n]",
		Summary: "Changes a sequence while it serves.",
		Reply: "OK once every node in touch with the store obeys. MAX 9223372036854775807 lifts the limit. " +
			"ABOVE skips every counter up to `n`, as SET does, but is no error if the sequence is past it.",
		Arity: -3, Role: Admin, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.alter,
	}, {
		Name: "SEQ.DECODE", Group: SequenceGroup, Syntax: "key id", Summary: "Returns the counter behind a scrambled ID.",
		Reply: "An integer.",
		Arity: 3, Role: Admin, Keys: FirstKey, Run: f.decode,
	}, {
		Name: "SEQ.INFO", Group: SequenceGroup, Syntax: "key", Summary: "Describes a sequence and what this node holds of it.",
		Reply: "A map: `mode` (`segment` or `strict`); `last` (issued by this node, or nil); `mark` (reserved by any node); " +
			"`held` and `runway_seconds` (this node's reserve, and how long it lasts at the recent rate; nil if idle or strict); " +
			"`floor` (set by START, SET or ABOVE); `start`, `max`, `step`; and `scramble`, `format`, `tz` and `period` where they apply. " +
			"The numbers are counters, before any scrambling.",
		Arity: 2, Role: Read, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.info,
	}, {
		Name: "SEQ.DROP", Group: SequenceGroup, Syntax: "key", Summary: "Hides a sequence, but keeps its mark.",
		Reply: "OK. The key can come back only with the SCRAMBLE, KEY and FORMAT that it had, and goes on above its mark. " +
			"A plain one comes back as it was with the next draw, unless `--auto-create` is off.",
		Arity: 2, Role: Admin, Keys: FirstKey, Waits: true, Overlap: ByKey, Run: f.drop,
	}}
}

func (f sequenceFamily) create(c *Call) error {
	spec := f.sequences.DefaultSpec(c.Text(1))
	var format string
	given, err := c.Parse(2, Options{
		"START": IntOption(&spec.Start), "MAX": IntOption(&spec.Max), "STEP": IntOption(&spec.Step),
		"STRICT": FlagOption(&spec.Strict), "SCRAMBLE": IntOption(&spec.Digits), "KEY": TextOption(&spec.Key),
		"FORMAT": TextOption(&format), "TZ": TextOption(&spec.Zone),
	})
	switch {
	case err != nil:
		return err
	case given["MAX"] && spec.Max < 1:
		return errMaxNotPositive
	case given["SCRAMBLE"] && spec.Digits == 0, given["KEY"] && spec.Key == "":
		return errors.New("SCRAMBLE takes 6 to 15 digits, and KEY 32, 48 or 64 hex digits")
	case given["FORMAT"]:
		spec.Format = []byte(format)
	}
	c.OK()
	return f.sequences.Create(c.Context(), c.Text(1), spec)
}

var errMaxNotPositive = errors.New("MAX must be 1 or more")

func nextWant(c *Call) (drawShape, segment.Want, error) {
	shape, err := c.drawShape(2)
	if err != nil {
		return shape, segment.Want{}, err
	}
	c.Portion(shape.each)
	return shape, segment.Want{Units: c.Repeat, Size: int64(shape.each)}, nil
}

func (f sequenceFamily) tryNext(c *Call) bool {
	shape, want, err := nextWant(c)
	if err != nil {
		return false
	}
	drawn := segment.Drawn{Ranges: c.Ranges[:0]}
	ok := f.sequences.TryDraw(c.Args[1], want, &drawn)
	if ok {
		writeTexts(c, shape, &drawn)
	}
	return ok
}

func (f sequenceFamily) next(c *Call) error {
	shape, want, err := nextWant(c)
	if err != nil {
		return err
	}
	drawn, err := f.sequences.Draw(c.Context(), c.Args[1], want, c.Ranges[:0])
	if err == nil {
		writeTexts(c, shape, &drawn)
	}
	return err
}

func writeTexts(c *Call, shape drawShape, drawn *segment.Drawn) {
	c.Repeat, c.Ranges = drawn.Units, drawn.Ranges
	if drawn.Form != nil {
		writeFormed(c, shape, drawn)
		return
	}
	ranges := drawn.Ranges
	for left := range shape.replies(c) {
		for left > 0 {
			first := &ranges[0]
			count := min(int64(left), first.Len())
			c.BulkRange(backends.Range{First: first.First, Last: first.First + count - 1})
			if left -= int(count); count == first.Len() {
				ranges = ranges[1:]
			} else {
				first.First += count
			}
		}
	}
}

func writeFormed(c *Call, shape drawShape, drawn *segment.Drawn) {
	c.IDs = drawn.Form.Numbers(c.IDs[:0], drawn.Ranges)
	numbers, text := c.IDs, make([]byte, 0, 64)
	for count := range shape.replies(c) {
		for _, number := range numbers[:count] {
			text = drawn.Form.Append(text[:0], number)
			c.Bulk(text)
		}
		numbers = numbers[count:]
	}
}

func (f sequenceFamily) take(calls []*Call) {
	together(calls, f.sequences.TakeAll, func(c *Call) (*segment.Take, error) {
		ref, err := c.label(2, "ref")
		return &segment.Take{Key: c.Text(1), Ref: ref}, err
	}, func(c *Call, take *segment.Take) error {
		if take.Err == nil {
			writeTexts(c, drawShape{each: 1}, &take.Drawn)
		}
		return take.Err
	})
}

func (f sequenceFamily) alter(c *Call) error {
	var strict, segmented bool
	var step, limit, above int64
	given, err := c.Parse(2, Options{
		"STRICT": FlagOption(&strict), "SEGMENT": FlagOption(&segmented),
		"STEP": IntOption(&step), "MAX": IntOption(&limit), "ABOVE": IntOption(&above),
	})
	switch {
	case err != nil:
		return err
	case strict && segmented:
		return fmt.Errorf("%w: give STRICT or SEGMENT, not both", ErrSyntax)
	case given["MAX"] && limit < 1:
		return errMaxNotPositive
	}
	c.OK()
	return f.sequences.Alter(c.Context(), c.Text(1), segment.Alteration{
		Strict: ifGiven(strict || segmented, strict),
		Step:   ifGiven(given["STEP"], step), Max: ifGiven(given["MAX"], limit), Above: ifGiven(given["ABOVE"], above),
	})
}

func (f sequenceFamily) decode(c *Call) error {
	counter, err := f.sequences.Decode(c.Context(), c.Text(1), c.Text(2))
	c.Int(counter)
	return err
}

func (f sequenceFamily) info(c *Call) error {
	info, err := f.sequences.Info(c.Context(), c.Text(1))
	if err != nil {
		return err
	}
	last, runway := NilField("last"), NilField("runway_seconds")
	if info.Last >= 0 {
		last = IntField("last", info.Last)
	}
	if !info.Strict && info.RunwaySeconds < 1<<62 {
		runway = IntField("runway_seconds", int64(info.RunwaySeconds))
	}
	fields := []Field{
		TextField("mode", info.Mode), last, IntField("mark", info.Mark), IntField("held", info.Held), runway,
		IntField("floor", info.Floor), IntField("start", info.Start), IntField("max", info.Limit), IntField("step", info.Step),
	}
	if info.Digits != 0 {
		fields = append(fields, IntField("scramble", info.Digits))
	}
	if info.Format != nil {
		fields = append(fields, TextField("format", string(info.Format)), TextField("tz", cmp.Or(info.Zone, "UTC")), TextField("period", info.Period))
	}
	c.Map(fields...)
	return nil
}

func (f sequenceFamily) drop(c *Call) error {
	c.OK()
	return f.sequences.Drop(c.Context(), c.Text(1))
}
