package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
)

func TestCleanRestartsUseUpNoWorkerID(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	var ids []int64
	for range 2000 {
		p := start(t, s, m)
		ids = append(ids, draw(t, p.Default(), 3)...)
		p.stop()
		expectRefusal(t, p.Default(), backends.KindTryAgain, "stopping")
		m.pass(time.Millisecond)
	}
	expectRising(t, ids)
	if rows := marksUnder(t, s, backends.WorkerMarks); len(rows) != 1 {
		t.Errorf("used %d worker IDs", len(rows))
	}
}

func TestACrashLoopUsesFewWorkerIDs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s, m := open(), stoppedMachine()
		var ids []int64
		for range 100 {
			ids = append(ids, draw(t, start(t, s, m, workers(32, 43)).Default(), 3)...)
			m.pass(time.Second)
		}
		expectRising(t, ids)
	})
}

func TestAPausedNodeDoesNotGoOnWithALostWorker(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		m := stoppedMachine()
		paused := start(t, open(), m)
		lost := paused.next().Worker
		m.pass(time.Minute)
		if taken := start(t, open(), m).next().Worker; taken != lost {
			t.Fatalf("the other node took worker %d, not %d", taken, lost)
		}
		paused.store.away.Store(true)
		expectRefusal(t, paused.Default(), backends.KindTryAgain, "injected")
		paused.store.away.Store(false)
		if paused.next().Worker == lost {
			t.Fatal("went on with the lost worker")
		}
	})
}

func TestAStopLeavesAnothersCeilingAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s, m := open(), stoppedMachine()
		paused := start(t, s, m)
		paused.next()
		m.pass(time.Minute)
		start(t, open(), m).next()
		before := marksUnder(t, s, backends.WorkerMarks)
		paused.stop()
		if after := marksUnder(t, s, backends.WorkerMarks); !slices.Equal(before, after) {
			t.Fatalf("%+v became %+v", before, after)
		}
	})
}

func TestAnUnusedGrantGoesBackToWhereItStarted(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	first := start(t, s, m)
	used := first.next().Time
	first.stop()
	m.step(tenYears)
	second := start(t, s, m)
	second.keep()
	second.stop()
	if rows := marksUnder(t, s, backends.WorkerMarks); len(rows) != 1 || rows[0].Value != used.UnixMilli()+1 || rows[0].Issued > rows[0].Value {
		t.Fatalf("left %+v after a last ID at %d", rows, used.UnixMilli())
	}
}

func TestLostAnswersAreNotUsedAndCostNoWorker(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s, m := open(), stoppedMachine()
		p := start(t, s, m)
		for range 2 { // a take, then a renewal
			p.store.losingAnswers.Store(true)
			for range 5 {
				expectRefusal(t, p.Default(), backends.KindTryAgain, "injected")
				m.pass(time.Second)
			}
			p.store.losingAnswers.Store(false)
			p.next()
			m.pass(time.Minute)
		}
		if rows := marksUnder(t, s, backends.WorkerMarks); len(rows) != 1 {
			t.Errorf("used %d worker IDs", len(rows))
		}
	})
}

// repair writes a worker's mark again as a repair does, raised by some milliseconds.
func repair(t rapid.TB, s *store.Store, id backends.MarkID, raiseMS int64) {
	if err := s.Edit(context.Background(), backends.Edit{IDs: []backends.MarkID{id}, Apply: func(marks []backends.Mark) error {
		marks[0].Value += raiseMS
		marks[0].Save(backends.MirrorSoon)
		return nil
	}}); err != nil {
		t.Fatal(err)
	}
}

func TestARepairCostsTheWorkerOnlyIfItsCeilingRose(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	p := start(t, s, m)
	p.next()
	for _, want := range []int64{0, 1} {
		repair(t, s, backends.WorkerMarks.With("default:0"), want)
		m.pass(5 * time.Second)
		p.keep()
		if got := p.next().Worker; got != want || p.Default().Info().Runway < shortestSpan {
			t.Fatalf("after a raise of %d ms it holds %+v", want, p.Default().Info())
		}
	}
}

func TestWithoutAFreeWorkerANodeRefusesUntilThereIsOne(t *testing.T) {
	s, m := storetest.Open(t), runningMachine()
	holder, other := start(t, s, m, workers(5, 5)), start(t, s, m, workers(5, 5))
	ids := draw(t, holder.Default(), 50_000)
	expectRefusal(t, other.Default(), backends.KindTryAgain, "no worker ID is free")
	holder.stop()
	m.pass(shortageMemory)
	expectRising(t, append(ids, draw(t, other.Default(), 1)...))
}

func TestADrawWaitsForACeilingThatIsAboutToPass(t *testing.T) {
	s, m := storetest.Open(t), runningMachine()
	spec := Spec{TickMS: new(int64(200)), Workers: &backends.Range{}}
	first := start(t, s, m)
	ids := draw(t, first.create("slow", spec), 1)
	first.stop()
	expectRising(t, append(ids, draw(t, start(t, s, m).create("slow", spec), 1)...))
}

func TestAStoreThatIsAwayAtFirst(t *testing.T) {
	p := start(t, storetest.Open(t), stoppedMachine())
	p.store.away.Store(true)
	p.keep()
	expectRefusal(t, p.Default(), backends.KindTryAgain, "injected")
	p.store.away.Store(false)
	p.keep()
	p.store.away.Store(true)
	p.next()
}

func TestWorkersComeFromTheRangeAndTheLane(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	inLane := func(o *Options) { o.Lane = backends.Lane{Index: 2, Count: 5, Block: 1} }
	wide := Spec{Preset: "baidu", EpochMS: new(m.wall().UnixMilli()), Workers: &backends.Range{First: 1 << 21, Last: 1<<22 - 1}}
	for i := range int64(3) {
		p := start(t, s, m, inLane, workers(33, 63))
		p.next()
		draw(t, p.create("a:1", Spec{}), 1)
		draw(t, p.create("a", wide), 1)
		if got, want := p.WorkerSummary(), fmt.Sprintf("a:%d a:1:%d default:%d", 1<<21+5*i, 2+5*i, 37+5*i); got != want {
			t.Errorf("holds %q, want %q", got, want)
		}
	}
}

// drawHeld draws all that a generator can give without waiting for its clock or the store.
func drawHeld(g *Generator) (ids []int64) {
	for {
		run, _, _ := g.try(backends.MaxDraw, true)
		if run.Count == 0 {
			return ids
		}
		for i := range run.Count {
			ids = append(ids, run.First+i*run.Step)
		}
	}
}

func TestNoHistoryOfClocksCrashesAndLostAnswersRepeatsAnID(t *testing.T) {
	s, histories := storetest.Open(t), 0
	rapid.Check(t, func(t *rapid.T) {
		histories++
		// Ticks of 5 s and two workers make the nodes meet all the time.
		name, spec := "g"+strconv.Itoa(histories), Spec{Bits: &Bits{40, 1, 1}, TickMS: new(int64(5000)), LeadMS: new(int64(5000))}
		var (
			machines   [3]*machine
			processes  [3]*process
			generators [3]*Generator
			ids        []int64
		)
		boot := func(i int) {
			processes[i] = start(t, s, machines[i])
			generators[i] = processes[i].create(name, spec)
			generators[i].wanted = 1
		}
		for i := range machines {
			machines[i] = stoppedMachine()
			boot(i)
		}
		which, seconds := rapid.IntRange(0, 2), rapid.Int64Range(0, 30)
		t.Repeat(map[string]func(*rapid.T){
			"pass": func(t *rapid.T) {
				machines[which.Draw(t, "node")].pass(time.Duration(seconds.Draw(t, "s")) * time.Second)
			},
			"step": func(t *rapid.T) {
				machines[which.Draw(t, "node")].step(-time.Duration(seconds.Draw(t, "s")) * time.Second)
			},
			"lose": func(t *rapid.T) {
				processes[which.Draw(t, "node")].store.losingAnswers.Store(rapid.Bool().Draw(t, "on"))
			},
			"kill": func(t *rapid.T) { boot(which.Draw(t, "node")) },
			"stop": func(t *rapid.T) {
				i := which.Draw(t, "node")
				_ = processes[i].Close(context.Background())
				boot(i)
			},
			"repair": func(t *rapid.T) {
				repair(t, s, generators[0].workerMarks().With(rapid.SampledFrom([]string{"0", "1"}).Draw(t, "worker")), 0)
			},
			"draw": func(t *rapid.T) {
				i := which.Draw(t, "node")
				ids = append(ids, drawHeld(generators[i])...)
				_ = generators[i].keep(context.Background())
				ids = append(ids, drawHeld(generators[i])...)
				expectDistinct(t, ids)
			},
		})
	})
}
