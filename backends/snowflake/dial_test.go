package snowflake

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestIDsRiseStayInTheirGrantsAndTellTheTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDial(Definition{
			Layout: Layout{Bits: Bits{40, 3, 3}, TickMS: rapid.Int64Range(1, 10).Draw(t, "tick"), WorkerLowest: rapid.Bool().Draw(t, "lowest")},
			LeadMS: rapid.Int64Range(0, 30).Draw(t, "lead"),
		}, func(n int64) int64 { return rapid.Int64Range(0, n-1).Draw(t, "random") })
		now, last := time.UnixMilli(1000), int64(-1)
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { now = now.Add(time.Duration(rapid.Int64Range(0, 2e7).Draw(t, "ns"))) },
			"swap": func(t *rapid.T) {
				id, first := rapid.Int64Range(0, 7).Draw(t, "worker"), d.tickAt(now)+rapid.Int64Range(-2, 2).Draw(t, "first")
				d.workers = slices.DeleteFunc(d.workers, func(w *worker) bool { return w.id == id })
				d.add(&worker{id: id, grant: grant{first, first + rapid.Int64Range(0, 20).Draw(t, "ticks")}})
			},
			"draw": func(t *rapid.T) {
				count := rapid.Int64Range(1, 12).Draw(t, "count")
				run, _ := d.next(now, count)
				for i := range run.Count {
					id := run.First + i*run.Step
					parts, _ := d.Decode(id)
					tick := d.tickAt(parts.Time)
					granted := slices.ContainsFunc(d.workers, func(w *worker) bool {
						return w.id == parts.Worker && w.grant.first <= tick && tick < w.grant.end && tick < w.unused
					})
					if id <= last || i >= count || !granted || tick < d.tickAt(now) || parts.Time.Sub(now) > d.lead() {
						t.Fatalf("%d (%+v) after %d at %v", id, parts, last, now)
					}
					last = id
				}
			},
		})
	})
}

func TestLowBitsAreEvenForTwoCallersInTurn(t *testing.T) {
	const draws = 100_000
	for _, preset := range []string{"twitter", "js53", "baidu"} {
		for _, perTick := range []int{1, 2, 6} {
			d := newDial(Definition{Layout: presets[preset]}, rand.New(rand.NewPCG(1, 2)).Int64N)
			d.add(&worker{grant: grant{end: d.ticks()}})
			var shards [2][256]int
			for i := range 2 * draws {
				run, _ := d.next(d.startOf(int64(i/perTick)), 1)
				shards[i%2][run.First%256]++
			}
			for _, counts := range shards {
				if low, high := slices.Min(counts[:]), slices.Max(counts[:]); low < draws/256*2/3 || high > draws/256*4/3 {
					t.Errorf("%s at %d a tick: shards got from %d to %d IDs", preset, perTick, low, high)
				}
			}
		}
	}
}
