package segment_test

import (
	"math"
	"sync"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/segment"
	"idmint/backends/store/storetest"
)

func newCluster(t *testing.T) *cluster {
	c := &cluster{store: storetest.Open(t)}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			n.Settle()
		}
	})
	return c
}

func TestATailGoesBackOnlyIfNobodyHasWrittenSince(t *testing.T) {
	nodes := newCluster(t)
	first, second := nodes.start(), nodes.start()
	first.incr(t, "k")
	taken := second.incr(t, "k")
	first.stop()
	if next := nodes.start().incr(t, "k"); next <= taken {
		t.Errorf("got %d after %d was issued", next, taken)
	}
}

// The mark alone cannot tell: another node may lease up to the very value that it had.
func TestAnEqualMarkUnderAnotherTokenDoesNotGoBack(t *testing.T) {
	nodes := newCluster(t)
	n := nodes.start()
	n.incr(t, "k")
	check(t, n.store.Edit(t.Context(), backends.Edit{IDs: []backends.MarkID{"key:k"}, Apply: func(marks []backends.Mark) error {
		marks[0].Save(backends.MirrorSoon)
		return nil
	}}))
	n.stop()
	if next := nodes.start().incr(t, "k"); next != segment.DefaultStep+1 {
		t.Errorf("got %d", next)
	}
}

func TestALeaseWhoseAnswerWasLostIsNeverServed(t *testing.T) {
	n := newCluster(t).start()
	n.loseAnswers.Store(true)
	if _, err := n.draw("k", one); backends.KindOf(err) != backends.KindTryAgain {
		t.Fatalf("got %v", err)
	}
	n.loseAnswers.Store(false)
	if got := n.incr(t, "k"); got != segment.DefaultStep+1 {
		t.Errorf("got %d", got)
	}
}

func TestAMarkThatWasPutBackDoesNotMakeItsNodeRepeat(t *testing.T) {
	for _, strict := range []bool{false, true} {
		n := newCluster(t).start()
		check(t, n.Create(t.Context(), "k", segment.Spec{Start: 1, Step: 10, Strict: strict}))
		for want := int64(1); want < 100; want++ {
			if got := n.incr(t, "k"); got != want {
				t.Fatalf("got %d, want %d", got, want)
			}
			check(t, n.store.Edit(t.Context(), backends.Edit{IDs: []backends.MarkID{"key:k"}, Apply: func(marks []backends.Mark) error {
				marks[0].Value = 0
				marks[0].Save(backends.MirrorSoon)
				return nil
			}}))
		}
	}
}

func TestTheReserveOutlastsHalfAHorizonAndACrashSkipsAtMostTwo(t *testing.T) {
	for _, perSecond := range []int64{1, 50, 1_000_000} {
		for outageAt := horizon; outageAt < 3*horizon; outageAt += horizon / 3 {
			n := newCluster(t).start()
			n.uptime.Store(int64(7 * horizon))
			for now := time.Duration(0); now < outageAt+horizon/2; now += 5 * time.Second {
				n.uptime.Add(int64(5 * time.Second))
				n.down.Store(now >= outageAt)
				if _, err := n.draw("k", segment.Want{Units: 1, Size: 5 * perSecond}); err != nil {
					t.Fatalf("at %d a second, %v into an outage that began at %v: %v", perSecond, now-outageAt, outageAt, err)
				}
				if held := n.info(t, "k").Held; held > 2*perSecond*int64(horizon/time.Second)+2*segment.DefaultStep {
					t.Fatalf("at %d a second it holds %d", perSecond, held)
				}
			}
		}
	}
}

func TestABurstOnASlowStoreNeverFails(t *testing.T) {
	n := newCluster(t).start()
	check(t, n.Create(t.Context(), "k", segment.Spec{Start: 1, Step: 10}))
	n.delay = 50 * time.Millisecond
	var clients sync.WaitGroup
	for range 1000 {
		clients.Go(func() {
			for range 20 {
				if _, err := n.draw("k", one); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	if last := n.info(t, "k").Last; last != 20000 {
		t.Errorf("the last ID is %d", last)
	}
}

func TestADrawThatCannotFitReservesNothing(t *testing.T) {
	nodes := newCluster(t)
	n := nodes.start()
	n.incr(t, "k")
	if _, err := n.draw("k", segment.Want{Units: 1, Size: math.MaxInt64, Integers: true}); err == nil {
		t.Fatal("no overflow")
	}
	if mark := n.info(t, "k").Mark; mark != segment.DefaultStep {
		t.Errorf("the mark is %d", mark)
	}
}

func TestTheLastNumbersOfInt64AreServedOnceEach(t *testing.T) {
	for _, start := range []int64{0, math.MaxInt64 - 2} {
		for _, strict := range []bool{false, true} {
			n := newCluster(t).start()
			check(t, n.Create(t.Context(), "k", segment.Spec{Start: start, Step: 1000, Strict: strict}))
			if got := n.incr(t, "k"); got != start {
				t.Errorf("the first ID is %d, want %d", got, start)
			}
			drawn, err := n.draw("k", segment.Want{Units: 2, Size: math.MaxInt64 - start, Integers: true})
			if err != nil || drawn.Units != 1 || drawn.Ranges[0].Last != math.MaxInt64 {
				t.Errorf("start %d, strict %v: got %+v, %v", start, strict, drawn, err)
			}
			if drawn, err := n.draw("k", one); err == nil {
				t.Errorf("got %+v past the end", drawn)
			}
		}
	}
}

func TestAStaleRangeIsDroppedButIdleNodesDoNotLeapfrog(t *testing.T) {
	nodes := newCluster(t)
	idle, busy := nodes.start(), nodes.start()
	idle.incr(t, "k")
	passed := busy.incr(t, "k")
	var marks []int64
	for range 4 {
		for _, n := range nodes.nodes {
			n.uptime.Add(int64(3 * horizon))
			n.Sweep(t.Context())
		}
		marks = append(marks, idle.info(t, "k").Mark)
	}
	if marks[0] != marks[3] {
		t.Errorf("the mark of an idle key went %v", marks)
	}
	if got := idle.incr(t, "k"); got <= passed {
		t.Errorf("got the stale %d", got)
	}
}

func TestAWarmDrawAllocatesNothing(t *testing.T) {
	n := newCluster(t).start()
	check(t, n.Create(t.Context(), "k", segment.Spec{Start: 1, Step: 1_000_000}))
	n.incr(t, "k")
	n.Settle()
	key, ranges := []byte("k"), make([]backends.Range, 0, 1)
	if allocations := testing.AllocsPerRun(1000, func() { n.TryDraw(key, one, &segment.Drawn{Ranges: ranges}) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestALaneSkipsToItsPeersRoundOnlyWhenItDraws(t *testing.T) {
	inLane := func(index int64) *node {
		return newCluster(t).start(func(o *segment.Options) { o.Lane = backends.Lane{Index: index, Count: 5, Block: 100} })
	}
	busy, quiet := inLane(3), inLane(1)
	tell := func(from, to *node) {
		positions, _ := from.Positions(0)
		to.Level(positions)
	}
	quiet.incr(t, "k")
	_, err := busy.draw("k", segment.Want{Units: 1, Size: 100_050})
	check(t, err)
	before := quiet.info(t, "k").Mark
	tell(busy, quiet)
	if after := quiet.info(t, "k").Mark; after != before {
		t.Errorf("the idle lane moved from %d to %d", before, after)
	}
	for i := range int64(3) {
		if q, b := quiet.incr(t, "k"), busy.incr(t, "k"); q != 500_100+i || b != 500_350+i {
			t.Errorf("the lanes are at %d and %d", q, b)
		}
		tell(busy, quiet)
		tell(quiet, busy)
	}
}

func TestSetBindsAtBothEndsOfInt64(t *testing.T) {
	for _, strict := range []bool{false, true} {
		n := newCluster(t).start()
		check(t, n.Create(t.Context(), "k", segment.Spec{Start: 0, Step: 10, Strict: strict}))
		check(t, n.Set(t.Context(), "k", 0))
		if got := n.incr(t, "k"); got != 1 {
			t.Errorf("got %d after SET 0", got)
		}
		check(t, n.Set(t.Context(), "k", math.MaxInt64))
		if drawn, err := n.draw("k", one); err == nil {
			t.Errorf("got %+v past the end", drawn)
		}
	}
}
