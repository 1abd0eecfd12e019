package snowflake

import (
	"cmp"
	"slices"
	"time"
)

// spread is how many sequence numbers a quiet tick chooses its first from.
const spread = 256

// worker is a worker ID that this process holds.
type worker struct {
	id      int64
	lease   *lease
	grant   grant
	unused  int64 // the tick after the last one issued
	takenAt time.Time
}

// dial walks through a generator's IDs. It does no I/O and reads no clock.
//
//  1. Every ID is above the one before it.
//  2. An ID's tick lies in its worker's grant.
//  3. An ID's tick is neither over nor more than the lead away.
type dial struct {
	Definition
	random  func(n int64) int64 // from 0 to n-1
	workers []*worker           // by rising ID
	last    position
}

func newDial(d Definition, random func(int64) int64) dial {
	return dial{Definition: d, random: random, last: position{tick: -1}}
}

// next returns up to count IDs. If there are none now, it returns the tick that it waits for.
func (d *dial) next(now time.Time, count int64) (run Run, waitingFor int64) {
	present := d.tickAt(now)
	tick := max(present, d.last.tick)
	w, sequence := d.room(tick)
	if w == nil && tick == d.last.tick {
		if tick++; d.startOf(tick).Sub(now) > d.lead() {
			return Run{}, tick
		}
		w, sequence = d.room(tick)
	}
	if w == nil {
		return Run{}, tick
	}
	if present > d.last.tick && !d.WorkerLowest {
		sequence = d.random(min(spread, d.sequences()))
	}
	count = min(count, d.sequences()-sequence)
	d.last, w.unused = position{tick, w.id, sequence + count - 1}, tick+1
	return d.run(position{tick, w.id, sequence}, count), 0
}

// room returns the lowest place in a tick that is above the last ID.
func (d *dial) room(tick int64) (w *worker, sequence int64) {
	for _, w := range d.workers {
		switch {
		case !w.grant.covers(tick):
		case tick > d.last.tick || w.id > d.last.worker && !d.WorkerLowest:
			return w, 0
		case (w.id == d.last.worker || d.WorkerLowest) && d.last.sequence+1 < d.sequences():
			return w, d.last.sequence + 1
		}
	}
	return nil, 0
}

// reach returns the tick at which the longest grant ends.
func (d *dial) reach() (end int64) {
	for _, w := range d.workers {
		end = max(end, w.grant.end)
	}
	return end
}

func (d *dial) holds(id int64) bool {
	return slices.ContainsFunc(d.workers, func(w *worker) bool { return w.id == id })
}

func (d *dial) add(w *worker) {
	d.workers = append(d.workers, w)
	slices.SortFunc(d.workers, func(a, b *worker) int { return cmp.Compare(a.id, b.id) })
}

func (d *dial) remove(w *worker) {
	d.workers = slices.DeleteFunc(d.workers, func(held *worker) bool { return held == w })
}
