package snowflake

import (
	"errors"
	"fmt"
	"time"
)

// endOfTimeMS is the last second that RFC 3339 can write. No layout runs past it.
const endOfTimeMS = 253_402_300_799_000

// Bits are the widths of an ID's fields.
type Bits struct {
	Time     int64 `json:"time"`
	Worker   int64 `json:"worker"`
	Sequence int64 `json:"sequence"`
}

// Layout says how an ID is packed. The sign bit is always zero:
//
//	| 0 | ticks since the epoch | worker | sequence |
//	| 0 | ticks since the epoch | sequence | worker |   if WorkerLowest
type Layout struct {
	Bits         Bits  `json:"bits"`
	TickMS       int64 `json:"tick_ms"`
	EpochMS      int64 `json:"epoch_ms"`
	WorkerLowest bool  `json:"worker_lowest,omitempty"`
	MachineBits  int64 `json:"machine_bits,omitempty"` // if set, the worker is a datacenter and then a machine
}

const (
	defaultPreset = "twitter"
	presetNames   = "twitter, discord, baidu, sonyflake or js53"
)

var presets = map[string]Layout{
	"twitter":   {Bits: Bits{41, 10, 12}, TickMS: 1, EpochMS: 1288834974657, MachineBits: 5},
	"discord":   {Bits: Bits{41, 10, 12}, TickMS: 1, EpochMS: 1420070400000},
	"baidu":     {Bits: Bits{28, 22, 13}, TickMS: 1000, EpochMS: 1463673600000},
	"sonyflake": {Bits: Bits{39, 16, 8}, TickMS: 10, EpochMS: 1409529600000, WorkerLowest: true},
	"js53":      {Bits: Bits{37, 6, 10}, TickMS: 10, EpochMS: 1767225600000},
}

// Preset returns the name of the preset that the layout is, whatever its epoch, or "custom".
func (l Layout) Preset() string {
	for name, preset := range presets {
		if preset.EpochMS = l.EpochMS; preset == l {
			return name
		}
	}
	return "custom"
}

// Ends returns the time from which the layout is spent.
func (l Layout) Ends() time.Time { return l.startOf(l.ticks()) }

// ticks returns how many ticks the layout has.
func (l Layout) ticks() int64 { return min(1<<l.Bits.Time, (endOfTimeMS-l.EpochMS)/l.TickMS) }

func (l Layout) sequences() int64 { return 1 << l.Bits.Sequence }

func (l Layout) highestWorker() int64 { return 1<<l.Bits.Worker - 1 }

func (l Layout) startOf(tick int64) time.Time { return time.UnixMilli(l.EpochMS + tick*l.TickMS) }

// tickAt returns the tick that contains a time, or -1 before the epoch.
func (l Layout) tickAt(t time.Time) int64 {
	if t.UnixMilli() < l.EpochMS {
		return -1
	}
	return (t.UnixMilli() - l.EpochMS) / l.TickMS
}

// tickAbove returns the first tick that no part of a ceiling covers.
func (l Layout) tickAbove(ceilingMS int64) int64 { return l.tickAt(time.UnixMilli(ceilingMS-1)) + 1 }

func (l Layout) shifts() (worker, sequence int64) {
	if l.WorkerLowest {
		return 0, l.Bits.Worker
	}
	return l.Bits.Sequence, 0
}

// position is an ID taken apart.
type position struct{ tick, worker, sequence int64 }

// run returns count IDs from a position on.
func (l Layout) run(from position, count int64) Run {
	workerShift, sequenceShift := l.shifts()
	first := from.tick<<(l.Bits.Worker+l.Bits.Sequence) | from.worker<<workerShift | from.sequence<<sequenceShift
	return Run{First: first, Step: 1 << sequenceShift, Count: count}
}

// Run is Count IDs that start at First and rise by Step.
type Run struct{ First, Step, Count int64 }

// Parts is what an ID says.
type Parts struct {
	Time             time.Time
	Worker, Sequence int64
}

// Decode takes an ID apart.
func (l Layout) Decode(id int64) (Parts, error) {
	if id < 0 {
		return Parts{}, errors.New("a snowflake is never negative")
	}
	tick := id >> (l.Bits.Worker + l.Bits.Sequence)
	if tick >= l.ticks() {
		return Parts{}, fmt.Errorf("%d is too large for this layout: name the generator or preset that made it", id)
	}
	workerShift, sequenceShift := l.shifts()
	return Parts{l.startOf(tick), id >> workerShift & l.highestWorker(), id >> sequenceShift & (l.sequences() - 1)}, nil
}

// SplitWorker returns a worker ID's two halves, if the layout has them.
func (l Layout) SplitWorker(worker int64) (datacenter, machine int64, ok bool) {
	return worker >> l.MachineBits, worker & (1<<l.MachineBits - 1), l.MachineBits > 0
}
