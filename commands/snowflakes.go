package commands

import (
	"errors"
	"fmt"
	"time"

	"idmint/backends"
	"idmint/backends/snowflake"
)

// snowflakeReplyBytes is the longest bulk reply that holds a snowflake.
const snowflakeReplyBytes = len("$19\r\n9223372036854775807\r\n")

type snowflakeFamily struct{ generators *snowflake.Generators }

// Snowflakes returns the SNOWFLAKE commands.
func Snowflakes(generators *snowflake.Generators) []Command {
	f := snowflakeFamily{generators}
	return []Command{{
		Name: "SNOWFLAKE.NEXT", Group: TimeGroup, Syntax: "[generator] [count]",
		Summary: "Returns 64-bit IDs that sort by time and rise on each node.",
		Reply: "A decimal bulk string, or with `count` an array of them. Without a name the generator is `default`, " +
			"which has the `twitter` layout. A draw waits rather than run further ahead of the clock than the generator's lead.",
		Arity: -1, Role: Issue, Draws: true, Run: f.next,
	}, {
		Name: "SNOWFLAKE.CREATE", Group: TimeGroup,
		Syntax:  "generator [LAYOUT preset] [BITS time worker sequence] [TICK ms] [EPOCH ms|RFC3339] [WORKERS lo hi] [LEAD ms]",
		Summary: "Defines a snowflake generator for good.",
		Reply: "OK, also for the same definition again; an error for another. The presets are `twitter` (the default), " +
			"`discord`, `baidu`, `sonyflake` and `js53`, and the other options override the preset. See [Snowflakes](snowflakes.md).",
		Arity: -2, Role: Admin, Waits: true, Run: f.create,
	}, {
		Name: "SNOWFLAKE.DECODE", Group: TimeGroup, Syntax: "[generator|preset] id",
		Summary: "Takes a snowflake apart.",
		Reply:   "A map of `time`, `time_ms`, `worker` and `sequence`, and `datacenter` and `machine` where the layout has them.",
		Arity:   -2, Role: Read, Run: f.decode,
	}, {
		Name: "SNOWFLAKE.INFO", Group: TimeGroup, Syntax: "[generator]",
		Summary: "Describes a snowflake generator and what this node holds of it.",
		Reply: "A map of the definition, `ends` (when the layout is spent), `workers` (held by this node), " +
			"`runway_seconds` (how long it could serve without the store) and `issued` (since it started).",
		Arity: -1, Role: Read, Run: f.info,
	}}
}

// find returns the generator that the arguments name, or the default one if there are none.
func (f snowflakeFamily) find(c *Call, name [][]byte) (*snowflake.Generator, error) {
	switch len(name) {
	case 0:
		return f.generators.Default(), nil
	case 1:
		return f.generators.Find(c.Context(), name[0])
	}
	return nil, ErrSyntax
}

func (f snowflakeFamily) next(c *Call) error {
	name, countAt := c.Args[1:], len(c.Args)
	if last := len(c.Args) - 1; last > 1 || last == 1 && snowflake.IsNumber(c.Args[1]) {
		name, countAt = c.Args[1:last], last
	}
	shape, err := c.drawShape(countAt)
	if err != nil {
		return err
	}
	generator, err := f.find(c, name)
	if err != nil {
		return err
	}
	if err := generator.CheckCount(int64(shape.each)); err != nil {
		return err
	}
	// A large draw may wait for the clock, so it takes its turn at large replies only afterwards.
	commands := min(c.Repeat, max(1, maxPortion/shape.each))
	runs, err := generator.Draw(c.Context(), make([]snowflake.Run, 0, 8), int64(commands*shape.each))
	var drawn int64
	for _, run := range runs {
		drawn += run.Count
	}
	if drawn < int64(shape.each) {
		return err
	}
	c.Repeat = int(drawn) / shape.each
	c.Grow(c.Portion(shape.each) * snowflakeReplyBytes)
	writeSnowflakes(c, shape, runs)
	return nil
}

func writeSnowflakes(c *Call, shape drawShape, runs []snowflake.Run) {
	for left := range shape.replies(c) {
		for left > 0 {
			run := &runs[0]
			count := min(int64(left), run.Count)
			if run.Step == 1 {
				c.BulkRange(backends.Range{First: run.First, Last: run.First + count - 1})
			} else {
				for i := range count {
					c.BulkInt(run.First + i*run.Step)
				}
			}
			run.First, run.Count, left = run.First+count*run.Step, run.Count-count, left-int(count)
			if run.Count == 0 {
				runs = runs[1:]
			}
		}
	}
}

func (f snowflakeFamily) create(c *Call) error {
	var (
		spec              snowflake.Spec
		bits              snowflake.Bits
		workers           backends.Range
		tick, epoch, lead int64
	)
	given, err := c.Parse(2, Options{
		"LAYOUT":  TextOption(&spec.Preset),
		"BITS":    IntOption(&bits.Time, &bits.Worker, &bits.Sequence),
		"TICK":    IntOption(&tick),
		"EPOCH":   epochOption(&epoch),
		"WORKERS": IntOption(&workers.First, &workers.Last),
		"LEAD":    IntOption(&lead),
	})
	if err != nil {
		return err
	}
	spec.Bits, spec.Workers = ifGiven(given["BITS"], bits), ifGiven(given["WORKERS"], workers)
	spec.TickMS, spec.EpochMS, spec.LeadMS = ifGiven(given["TICK"], tick), ifGiven(given["EPOCH"], epoch), ifGiven(given["LEAD"], lead)
	if err := f.generators.Create(c.Context(), c.Text(1), spec); err != nil {
		return err
	}
	c.OK()
	return nil
}

func epochOption(ms *int64) Option {
	return Option{1, func(values [][]byte) (err error) {
		if *ms, err = parseInteger(values[0]); err == nil {
			return nil
		}
		epoch, err := time.Parse(time.RFC3339, string(values[0]))
		if err != nil {
			return errors.New("give Unix milliseconds, or a time such as 2026-01-01T00:00:00Z")
		}
		*ms = epoch.UnixMilli()
		return nil
	}}
}

func (f snowflakeFamily) decode(c *Call) error {
	name := []byte(snowflake.DefaultName)
	switch {
	case len(c.Args) > 3:
		return ErrSyntax
	case len(c.Args) == 3:
		name = c.Args[1]
	}
	id, err := c.Integer(len(c.Args) - 1)
	if err != nil {
		return fmt.Errorf("%w: a snowflake is a positive 64-bit number", err)
	}
	layout, err := f.generators.Layout(c.Context(), name)
	if err != nil {
		return err
	}
	parts, err := layout.Decode(id)
	if err != nil {
		return err
	}
	fields := append(instantFields(parts.Time), IntField("worker", parts.Worker), IntField("sequence", parts.Sequence))
	if datacenter, machine, ok := layout.SplitWorker(parts.Worker); ok {
		fields = append(fields, IntField("datacenter", datacenter), IntField("machine", machine))
	}
	c.Map(fields...)
	return nil
}

func (f snowflakeFamily) info(c *Call) error {
	generator, err := f.find(c, c.Args[1:])
	if err != nil {
		return err
	}
	info := generator.Info()
	c.Map(
		TextField("name", info.Name), TextField("layout", info.Preset()),
		IntField("time_bits", info.Bits.Time), IntField("worker_bits", info.Bits.Worker), IntField("sequence_bits", info.Bits.Sequence),
		IntField("tick_ms", info.TickMS), IntField("epoch_ms", info.EpochMS), TimeField("ends", info.Ends()),
		IntField("lead_ms", info.LeadMS), IntField("first_worker", info.FirstWorker), IntField("last_worker", info.LastWorker),
		Field{"workers", func(c *Call) {
			c.Array(len(info.Workers))
			for _, worker := range info.Workers {
				c.Int(worker)
			}
		}},
		IntField("runway_seconds", int64(info.Runway.Seconds())),
		IntField("issued", int64(info.Issued)),
	)
	return nil
}
