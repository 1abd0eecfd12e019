package snowflake

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

// narrow saturates at 16 IDs a millisecond for each worker.
var narrow = Spec{Bits: &Bits{41, 10, 4}}

// saturate draws all that there is, and lets the keeper answer, until the workers stop growing.
func saturate(p *process, g *Generator) (ids []int64) {
	for range maxWorkers {
		ids = append(ids, drawHeld(g)...)
		p.keep()
	}
	return ids
}

func TestASaturatedNodeTakesExtraWorkersAndReturnsThem(t *testing.T) {
	for name, c := range map[string]struct {
		spec Spec
		want int
	}{
		"eight at most":   {narrow, 8},
		"a sixteenth":     {Spec{Preset: "js53"}, 4},
		"a small range":   {Spec{Bits: narrow.Bits, Workers: &backends.Range{Last: 30}}, 1},
		"worker low bits": {Spec{Preset: "sonyflake"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, m := storetest.Open(t), stoppedMachine()
			p := start(t, s, m)
			g := p.create("g", c.spec)
			ids := saturate(p, g)
			m.pass(10 * time.Millisecond)
			more := drawHeld(g)
			if held := g.Info().Workers; len(held) != c.want || int64(len(more)) != 10/g.definition.TickMS*g.definition.sequences()*int64(c.want) {
				t.Fatalf("workers %v gave %d IDs in 10 ms", held, len(more))
			}
			m.pass(idleAfter + time.Second)
			p.keep()
			p.keep()
			expectRising(t, slices.Concat(ids, more, draw(t, g, 1)))
			if held := g.Info().Workers; len(held) != 1 {
				t.Fatalf("still holds %v", held)
			}
			if other := start(t, s, m).create("g", c.spec); decode(t, other, draw(t, other, 1)[0]).Worker != 1 {
				t.Fatalf("another node got %v", other.Info().Workers)
			}
		})
	}
}

func TestANodeUpForAHorizonOutlastsHalfOfOneAtTheSameRate(t *testing.T) {
	const horizon = 2 * time.Minute
	for _, uptime := range []time.Duration{horizon, horizon + 10*time.Second, horizon + 20*time.Second, horizon + 30*time.Second} {
		m := stoppedMachine()
		p := start(t, storetest.Open(t), m, func(o *Options) { o.Horizon = horizon })
		g := p.create("g", narrow)
		saturate(p, g)
		for elapsed := time.Duration(0); elapsed <= uptime+horizon/2; elapsed += time.Second {
			p.store.away.Store(elapsed >= uptime)
			m.pass(time.Second)
			if got := len(drawHeld(g)); got <= 16*maxWorkers*defaultLeadMS {
				t.Fatalf("after %v, with the store away from %v on, a burst got only %d IDs", elapsed, uptime, got)
			}
			p.keep()
		}
		m.pass(horizon)
		expectRefusal(t, g, backends.KindTryAgain, "injected")
		p.expectLog("cannot lease")
	}
}

func TestAfterIdlingAnIDSaysNow(t *testing.T) {
	m := stoppedMachine()
	p := start(t, storetest.Open(t), m)
	for _, idle := range []time.Duration{0, time.Second, 9 * time.Hour} {
		m.pass(idle)
		if got := p.next().Time; !got.Equal(m.wall()) {
			t.Errorf("after %v an ID says %v at %v", idle, got, m.wall())
		}
	}
}

func TestNodesUnderLoadShareNoIDAndTellTheTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		m := runningMachine()
		var clients sync.WaitGroup
		drawn := make([][]int64, 12)
		for node := range 3 {
			p := start(t, open(), m)
			p.runKeeper(t)
			g := p.create("g", narrow)
			for client := 4 * node; client < 4*node+4; client++ {
				clients.Go(func() { drawn[client] = drawHonestly(t, g, m) })
			}
		}
		clients.Wait()
		for _, ids := range drawn {
			expectRising(t, ids)
		}
		expectDistinct(t, slices.Concat(drawn...))
	})
}

func drawHonestly(t *testing.T, g *Generator, m *machine) (all []int64) {
	for range 20 {
		before := m.wall().Truncate(time.Millisecond).Add(-time.Millisecond)
		ids, err := tryDraw(g, 500)
		if err != nil {
			t.Error(err)
			return all
		}
		first, _ := g.definition.Decode(ids[0])
		last, _ := g.definition.Decode(ids[len(ids)-1])
		if after := m.wall(); first.Time.Before(before) || last.Time.After(after.Add(g.definition.lead())) {
			t.Errorf("IDs from %v to %v were drawn between %v and %v", first.Time, last.Time, before, after)
		}
		all = append(all, ids...)
	}
	return all
}

func TestALargeDrawDoesNotStarveASmallOne(t *testing.T) {
	g := start(t, storetest.Open(t), runningMachine()).create("g", narrow)
	ctx, cancel := context.WithCancel(t.Context())
	var large sync.WaitGroup
	large.Go(func() {
		if _, err := g.Draw(ctx, nil, backends.MaxDraw); backends.KindOf(err) != backends.KindTryAgain {
			t.Errorf("the large draw was not cancelled: %v", err)
		}
	})
	testenv.Eventually(t, "the large draw to use up the lead", func() bool { return g.Info().Issued > 1000 })
	draw(t, g, 100)
	cancel()
	large.Wait()
}

func TestWhatWouldTakeTooLongIsRefusedAtOnce(t *testing.T) {
	p := start(t, storetest.Open(t), stoppedMachine())
	g := p.create("g", Spec{Bits: &Bits{41, 0, 4}, TickMS: new(int64(60_000)), EpochMS: new(int64(0))})
	expectError(t, g.CheckCount(17), backends.KindOther, "at most 16 IDs a minute")
	_, err := tryDraw(g, 17)
	expectError(t, err, backends.KindTryAgain, "next tick")
	if err := p.create("sony", Spec{Preset: "sonyflake"}).CheckCount(backends.MaxDraw); err != nil {
		t.Error(err)
	}
}

func TestADrawDoesNotAllocate(t *testing.T) {
	m := stoppedMachine()
	g := start(t, storetest.Open(t), m).Default()
	runs := make([]Run, 0, 8)
	if n := testing.AllocsPerRun(100, func() {
		m.pass(10 * time.Millisecond)
		if _, err := g.Draw(t.Context(), runs, 10_000); err != nil {
			t.Fatal(err)
		}
	}); n > 0 {
		t.Errorf("%v allocations a draw", n)
	}
}
