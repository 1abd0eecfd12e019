//go:build bench && linux

package bench

import (
	"slices"
	"testing"
	"time"
)

// round is one timed run of one contender.
type round struct {
	usage
	ids       int
	latencies []time.Duration
	prints    []uint64
}

// contender is one side of a comparison.
type contender struct {
	name string
	pids []int // all that serve it; the first is the one that clients talk to
	run  func(window time.Duration) round
}

// figures sum up a contender's rounds. Times are in nanoseconds.
type figures struct {
	name                string
	perSecond, cpuPerID float64
	p50, p99, p999      float64
	loadShare, memory   float64
}

// compete warms each contender up and then runs them in turn, reversing the order every round.
func compete(t *testing.T, contenders []contender) []figures {
	rounds := make([][]round, len(contenders))
	prints := make([][]uint64, len(contenders))
	for i, c := range contenders {
		prints[i] = c.run(*roundTime / 4).prints
	}
	for turn := range *roundCount {
		for i := range contenders {
			if turn%2 == 1 {
				i = len(contenders) - 1 - i
			}
			result := contenders[i].run(*roundTime)
			rounds[i], prints[i] = append(rounds[i], result), append(prints[i], result.prints...)
		}
	}
	all := make([]figures, len(contenders))
	for i, c := range contenders {
		if repeats := duplicates(prints[i]); repeats > 0 {
			t.Fatalf("%s repeated %d of %d IDs", c.name, repeats, len(prints[i]))
		}
		all[i] = medians(rounds[i])
		all[i].name, all[i].memory = c.name, peakMemory(t, c.pids...)
	}
	if *profileDir != "" {
		profiled(t, contenders[0].pids[0], func() { contenders[0].run(*roundTime) })
	}
	return all
}

func medians(rounds []round) figures {
	median := func(of func(round) float64) float64 {
		values := make([]float64, len(rounds))
		for i, r := range rounds {
			values[i] = of(r)
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	latency := func(share float64) float64 {
		return median(func(r round) float64 { return quantile(r.latencies, share) })
	}
	return figures{
		perSecond: median(func(r round) float64 { return float64(r.ids) / r.elapsed.Seconds() }),
		cpuPerID:  median(func(r round) float64 { return float64(r.serverCPU) / float64(r.ids) }),
		loadShare: median(func(r round) float64 { return float64(r.loadCPU) / float64(r.elapsed) }),
		p50:       latency(0.5), p99: latency(0.99), p999: latency(0.999),
	}
}

// quantile sorts latencies and returns, in nanoseconds, the one that share of them do not exceed.
func quantile(latencies []time.Duration, share float64) float64 {
	slices.Sort(latencies)
	return float64(latencies[min(int(share*float64(len(latencies))), len(latencies)-1)])
}

// basis is what a row compares.
type basis struct {
	name    string
	ratio   func(ours, theirs figures) float64
	ceiling bool // the target is an upper bound
}

var (
	perCPU    = basis{name: "IDs per CPU second", ratio: func(a, b figures) float64 { return b.cpuPerID / a.cpuPerID }}
	perSecond = basis{name: "IDs per second", ratio: func(a, b figures) float64 { return a.perSecond / b.perSecond }}
	perBoth   = basis{name: "the lower of both", ratio: func(a, b figures) float64 {
		return min(perCPU.ratio(a, b), perSecond.ratio(a, b))
	}}
	byTail = basis{name: "p99.9", ceiling: true, ratio: func(a, b figures) float64 { return a.p999 / b.p999 }}
)

func (b basis) worse(ratio, than float64) bool {
	if b.ceiling {
		return ratio > than
	}
	return ratio < than
}

// hardest returns the peer beside which idmint looks worst.
func (b basis) hardest(ours figures, peers []figures) figures {
	hardest := peers[0]
	for _, peer := range peers {
		if b.worse(b.ratio(ours, peer), b.ratio(ours, hardest)) {
			hardest = peer
		}
	}
	return hardest
}
