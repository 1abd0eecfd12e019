package snowflake

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

var clockSteps = []time.Duration{
	-6 * time.Millisecond, -time.Second, -time.Hour, -tenYears,
	6 * time.Millisecond, time.Second, time.Hour, tenYears,
}

// eachStep runs a test for every step on both stores, with a generator's name that is new in that store.
func eachStep(t *testing.T, test func(t *testing.T, s *store.Store, step time.Duration, name string)) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		for _, step := range clockSteps {
			t.Run(step.String(), func(t *testing.T) { test(t, s, step, t.Name()) })
		}
	})
}

// stepClock steps a process's wall clock. A shared store's clock stays right, and two heartbeats follow.
func stepClock(p *process, m *machine, step time.Duration) {
	m.step(step)
	if p.Store.Shared() {
		p.clock.Observe(time.Duration(m.stepped.Load()), nil)
		p.clock.Observe(time.Duration(m.stepped.Load()), nil)
	}
}

func TestClockStepsUnderLoadRepeatNothing(t *testing.T) {
	eachStep(t, func(t *testing.T, s *store.Store, step time.Duration, name string) {
		m := runningMachine()
		p, peer := start(t, s, m), start(t, s, runningMachine())
		p.runKeeper(t)
		peer.runKeeper(t)
		spec := Spec{Bits: &Bits{41, 10, 6}}
		g := p.create(name, spec)
		maySkew := s.Shared() && step.Abs() > 5*time.Second
		finish := load(t, maySkew, g, g, peer.create(name, spec))
		progress := func() {
			before := g.Info().Issued
			testenv.Eventually(t, "more IDs", func() bool { return g.Info().Issued > before+2000 })
		}
		progress()
		if stepClock(p, m, step); maySkew {
			expectRefusal(t, g, backends.KindTryAgain, "clock skew")
		} else {
			progress()
		}
		stepClock(p, m, -step)
		progress()
		drawn := finish()
		for _, ids := range drawn {
			expectRising(t, ids)
		}
		expectDistinct(t, slices.Concat(drawn...))
		if last := decode(t, g, draw(t, g, 1)[0]); maySkew && last.Time.Sub(m.wall()) > time.Second {
			t.Errorf("followed a clock that the store contradicted, to %v", last.Time)
		}
	})
}

// load draws from each generator until finish is called, which returns what each client got.
func load(t *testing.T, mayBeRefused bool, generators ...*Generator) (finish func() [][]int64) {
	var (
		clients sync.WaitGroup
		done    atomic.Bool
	)
	drawn := make([][]int64, len(generators))
	for i, g := range generators {
		clients.Go(func() {
			for !done.Load() {
				ids, err := tryDraw(g, 100)
				if drawn[i] = append(drawn[i], ids...); err != nil && !mayBeRefused {
					t.Error(err)
					return
				}
			}
		})
	}
	finish = func() [][]int64 {
		done.Store(true)
		clients.Wait()
		return drawn
	}
	t.Cleanup(func() { finish() })
	return finish
}

// Every clock takes the step here, the store's too, so only the ceilings are left to keep the IDs apart.
func TestKillStepAndRestartRepeatsNothing(t *testing.T) {
	eachStep(t, func(t *testing.T, s *store.Store, step time.Duration, name string) {
		var ids []int64
		for _, offset := range []time.Duration{0, step, 0, step, 0} {
			m := stoppedMachine()
			m.step(offset)
			p := start(t, s, m)
			g := p.create(name, narrow)
			ids = append(append(ids, draw(t, g, 1)...), drawHeld(g)...)
			if offset != 0 {
				p.stop()
			}
		}
		expectDistinct(t, ids)
	})
}

func TestAClockBehindTheRecordIsReportedAndNeedsAFreeWorker(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	first := start(t, s, m)
	first.next()
	first.stop()
	m.step(-time.Hour)
	expectRefusal(t, start(t, s, m, workers(0, 0)).Default(), backends.KindTryAgain, "no worker ID is free")
	p := start(t, s, m)
	p.keep()
	p.keep()
	p.expectLog("behind the last recorded time")
	if parts, behind := p.next(), p.Stats().ClockBehind; parts.Worker != 1 || behind != time.Hour {
		t.Errorf("issued %+v, and is %v behind", parts, behind)
	}
}

func TestASkewedNodeWritesNoCeilingAndRecovers(t *testing.T) {
	s, m := storetest.MySQL(t, testenv.MySQL(t).DSN), stoppedMachine()
	m.step(time.Hour)
	p := launch(t, s, m)
	p.keep()
	expectRefusal(t, p.Default(), backends.KindTryAgain, "not yet compared")
	stepClock(p, m, 0)
	p.keep()
	expectRefusal(t, p.Default(), backends.KindTryAgain, "1h0m0s ahead")
	if rows := marksUnder(t, s, backends.WorkerMarks); len(rows) > 0 {
		t.Fatalf("wrote %+v", rows)
	}
	stepClock(p, m, -time.Hour)
	if got := p.next().Time; !got.Equal(m.wall()) {
		t.Errorf("an ID says %v at %v", got, m.wall())
	}
}

func TestAClockBeforeTheEpochIssuesNothing(t *testing.T) {
	m := stoppedMachine()
	m.step(-5 * tenYears)
	p := start(t, storetest.Open(t), m)
	expectRefusal(t, p.Default(), backends.KindTryAgain, "in the future")
	m.step(5 * tenYears)
	p.next()
}
