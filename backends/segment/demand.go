package segment

import (
	"math"
	"time"
)

const (
	// Demand is counted in quarters of the horizon: the last four, and the one under way.
	quarters = 4
	// maxDemand leaves room to add to it.
	maxDemand = math.MaxInt64 / 4
)

// demand is how many numbers a key issued lately. Draws only add to drawn, and need no clock.
type demand struct {
	drawn    int64
	sampled  int64 // drawn at the last sample
	since    time.Duration
	quarter  int64
	quarters [quarters + 1]int64
}

// recent returns how many were issued in the last horizon, or in up to a quarter more.
func (d *demand) recent(now, horizon time.Duration) int64 {
	current := int64(now / (horizon / quarters))
	for q := max(d.quarter, current-quarters-1) + 1; q <= current; q++ {
		d.quarters[q%(quarters+1)] = 0
	}
	d.quarter = max(d.quarter, current)
	newest := &d.quarters[d.quarter%(quarters+1)]
	*newest, d.sampled = min(*newest+min(d.drawn-d.sampled, maxDemand), maxDemand), d.drawn
	var sum int64
	for _, count := range d.quarters {
		sum = min(sum+count, maxDemand)
	}
	return sum
}

// perSecond is the recent rate.
func (d *demand) perSecond(now, horizon time.Duration) float64 {
	span := min(now-d.since, horizon+now%(horizon/quarters))
	return float64(d.recent(now, horizon)) / max(span, min(time.Second, horizon)).Seconds()
}

// leaseSize is how much to lease so as to serve the waiting need and then hold one and a half
// times the recent demand, that need included. It is at least a step, but near the limit a sixteenth of what
// remains, so that no node sits on numbers that another needs.
func leaseSize(need, recent, held, step, remaining int64) int64 {
	recent = min(recent+min(need, maxDemand), maxDemand)
	wanted := max(step, min(need, maxDemand)+recent+recent/2-held)
	return min(remaining, max(need, min(wanted, remaining/16)))
}

// lowWater is the holding below which the next lease is fetched. At a steady rate a node
// so always holds a horizon's worth, and while the rate rises at least two thirds of it.
func lowWater(recent, held, step int64) int64 {
	return min(max(recent, step/2), held-held/3)
}
