package snowflake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"idmint/backends"
)

const (
	idBits        = 63
	defaultLeadMS = 20
	maxLeadMS     = 3_600_000
	maxTickMS     = 3_600_000
)

// Definition is a generator as it is stored. It never changes.
type Definition struct {
	Layout
	FirstWorker int64 `json:"first_worker"`
	LastWorker  int64 `json:"last_worker"`
	LeadMS      int64 `json:"lead_ms"`
}

// Spec asks for a generator: a preset, twitter if none, and what differs from it.
type Spec struct {
	Preset                  string
	Bits                    *Bits
	TickMS, EpochMS, LeadMS *int64
	Workers                 *backends.Range
}

// define fills in what the spec leaves out, and checks all that does not depend on the time.
func (s Spec) define() (Definition, error) {
	preset, known := presets[strings.ToLower(cmp.Or(s.Preset, defaultPreset))]
	if !known {
		return Definition{}, fmt.Errorf("unknown LAYOUT %.64q: use %s", s.Preset, presetNames)
	}
	d := Definition{Layout: preset, LeadMS: valueOr(s.LeadMS, defaultLeadMS)}
	d.Bits, d.TickMS, d.EpochMS = valueOr(s.Bits, d.Bits), valueOr(s.TickMS, d.TickMS), valueOr(s.EpochMS, d.EpochMS)
	if d.Bits.Worker != preset.Bits.Worker {
		d.MachineBits = 0
	}
	if err := d.Bits.check(); err != nil {
		return Definition{}, err
	}
	workers := valueOr(s.Workers, backends.Range{Last: d.highestWorker()})
	d.FirstWorker, d.LastWorker = workers.First, workers.Last
	return d, d.check()
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func (b Bits) check() error {
	if b.Time < 1 || b.Worker < 0 || b.Sequence < 1 {
		return errors.New("BITS needs at least 1 for the time, 0 for the worker and 1 for the sequence")
	}
	if max(b.Time, b.Worker, b.Sequence) > idBits || b.Time+b.Worker+b.Sequence > idBits {
		return fmt.Errorf("BITS %d %d %d do not fit: a positive 64-bit ID has %d", b.Time, b.Worker, b.Sequence, idBits)
	}
	return nil
}

func (d Definition) check() error {
	switch err := d.Bits.check(); {
	case err != nil:
		return err
	case d.TickMS < 1 || d.TickMS > maxTickMS:
		return fmt.Errorf("TICK must be from 1 to %d ms", maxTickMS)
	case d.LeadMS < 0 || d.LeadMS > maxLeadMS:
		return fmt.Errorf("LEAD must be from 0 to %d ms", maxLeadMS)
	case d.EpochMS < 0 || d.EpochMS >= endOfTimeMS:
		return errors.New("EPOCH must lie between 1970 and now, in Unix milliseconds or RFC 3339")
	case d.FirstWorker < 0 || d.FirstWorker > d.LastWorker || d.LastWorker > d.highestWorker():
		return fmt.Errorf("worker IDs %d to %d do not fit: %d bits hold 0 to %d, and the lower comes first",
			d.FirstWorker, d.LastWorker, d.Bits.Worker, d.highestWorker())
	}
	return nil
}

// checkTime refuses a time that the layout cannot express.
func (l Layout) checkTime(now time.Time) error {
	switch tick := l.tickAt(now); {
	case tick < 0:
		return fmt.Errorf("the EPOCH, %s, is in the future by this node's clock, which says %s", rfc3339(l.startOf(0)), rfc3339(now))
	case tick >= l.ticks():
		return l.spent()
	}
	return nil
}

func (l Layout) spent() error {
	return fmt.Errorf("the layout is spent: its time bits ran out at %s; create a generator with a later EPOCH or more time bits",
		rfc3339(l.Ends()))
}

func rfc3339(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func (d Definition) lead() time.Duration { return time.Duration(d.LeadMS) * time.Millisecond }

// workerSet is count worker IDs that start at first and rise by step.
type workerSet struct{ first, step, count int64 }

// workersIn returns the definition's worker IDs that belong to a lane.
func (d Definition) workersIn(lane backends.Lane) workerSet {
	first := lane.FirstWorker(d.FirstWorker)
	if first > d.LastWorker {
		return workerSet{}
	}
	return workerSet{first, lane.Count, (d.LastWorker-first)/lane.Count + 1}
}

func (d Definition) checkLane(lane backends.Lane) error {
	if d.workersIn(lane).count == 0 {
		return fmt.Errorf("none of the worker IDs %d to %d belongs to lane %d/%d, which owns those with worker %% %[4]d == %[3]d: widen the range",
			d.FirstWorker, d.LastWorker, lane.Index, lane.Count)
	}
	return nil
}

// IsNumber reports whether an argument is a count or an ID, and so not a generator's name.
func IsNumber(argument []byte) bool {
	return !slices.ContainsFunc(bytes.TrimLeft(argument, "+-"), func(b byte) bool { return b < '0' || b > '9' })
}

func checkName(name string) error {
	if IsNumber([]byte(name)) || len(name) > backends.MaxNameBytes {
		return fmt.Errorf("a generator's name has 1 to %d bytes and is not a number, which would be read as a count", backends.MaxNameBytes)
	}
	return nil
}
