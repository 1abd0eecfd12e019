package coupon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
	"idmint/testenv"
)

func TestOverlappingSourcesFillAPatternWithoutSharingACode(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		a, b := startNode(t, open(), Options{}), startNode(t, open(), Options{})
		ids := []int64{
			a.order(Order{Recipe: digits("####"), Pool: "one", Count: 3000}),
			b.order(Order{Recipe: digits("##-##"), Pool: "two", Count: 3000}),
		}
		added := must(a.add("three", numbered("%04d", 0, 900)...))
		imported := b.importAll("four", numbered("%04d", 500, 2000))
		for _, id := range ids {
			a.settled(id)
			a.whole(id, 3000)
		}
		equal(t, "known to the import", imported.Collisions, 1500-imported.Count)
		rest := 4000 - added - imported.Count
		a.whole(a.load(Order{Recipe: digits("####"), Pool: "five", Count: rest}), rest)

		var all []string
		for _, pool := range []string{"one", "two", "three", "four", "five"} {
			for _, code := range b.drain(pool) {
				all = append(all, fold(code))
			}
		}
		sameCodes(t, all, numbered("%04d", 0, 10_000))
	})
}

func TestABatchThatCannotFitFailsAndFreesItsCodesAndName(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		must(n.add("other", numbered("%03d", 0, 600)...))
		order := Order{Recipe: digits("###"), Pool: "p", Name: "sale", Count: 401}
		info := n.settled(must(n.Generate(n.ctx, order)).ID)
		if info.State != couponsql.Failed || !strings.Contains(info.Error, "cannot fit") {
			t.Fatalf("got %+v", info)
		}
		equal(t, "index rows", n.rows("codes"), 600)
		equal(t, "codes served", len(n.drain("p")), 0)
		order.Count = 400
		sameCodes(t, n.whole(n.load(order), 400), numbered("%03d", 600, 1000))
	})
}

func TestEarlierBatchesOfAPatternCountTowardsGuessing(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		order := Order{Recipe: Recipe{Pattern: "########", Alphabet: "digits"}, Pool: "p", Count: 60}
		n.load(order)
		order.Pool = "another"
		if _, err := n.Generate(n.ctx, order); err == nil || !strings.Contains(err.Error(), "DENSE") {
			t.Fatalf("got %v", err)
		}
		refused(t, errOf(n.Pool(n.ctx, "another")), KindNoPool)
	})
}

func TestANameStandsForOneBatchInAPool(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		nodes := []*node{startNode(t, open(), Options{}), startNode(t, open(), Options{})}
		order := Order{Recipe: standard, Pool: "p", Name: "spring", Count: 10, Expires: time.Now().Add(time.Hour)}
		ids := make(chan int64)
		for i := range 6 {
			go func() { ids <- must(nodes[i%2].Generate(t.Context(), order)).ID }()
		}
		n, first := nodes[0], <-ids
		for range 5 {
			equal(t, "batch", <-ids, first)
		}
		equal(t, "batches", slices.Equal(must(n.Batches(n.ctx, "p")), []int64{first}), true)
		order.Count++
		refused(t, errOf(n.Generate(n.ctx, order)), backends.KindOther)
		order.Pool = "another"
		equal(t, "another pool's batch is the same", n.load(order) == first, false)
		order.Name, order.Expires = "", time.Now().Add(-time.Hour)
		refused(t, errOf(n.Generate(n.ctx, order)), backends.KindOther)
	})
}

// ascents is the share of codes that sort after the one served before them: a half, if order says nothing.
func ascents(codes []string) (share float64) {
	for i := range codes[1:] {
		if codes[i] < codes[i+1] {
			share += 1 / float64(len(codes)-1)
		}
	}
	return share
}

func TestServingOrderIsNeitherTheIndexsNorTheClients(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		n.fill("generated", 1000)
		must(n.add("added", numbered("A%04d", 0, 1000)...))
		n.importAll("imported", numbered("I%04d", 0, 1000))
		for _, pool := range []string{"generated", "added", "imported"} {
			if share := ascents(n.drain(pool)); share < 0.44 || share > 0.56 { // over six standard deviations
				t.Errorf("%s: %.2f of the codes ascend", pool, share)
			}
		}
	})
}

func TestAStoppingNodeHandsItsJobOverAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		guard := &pausing{at: 3, paused: make(chan struct{})}
		leaver, n := idleNode(t, open().Guarded(guard), Options{Lease: time.Hour}), idleNode(t, open(), Options{})
		id := n.order(Order{Recipe: standard, Pool: "p", Count: 5000})
		stop := leaver.start()
		<-guard.paused
		stop()
		n.start()
		n.settled(id)
		n.whole(id, 5000)
	})
}

func TestASilentNodesJobIsTakenOverWhenItsLeaseEnds(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{})
		id := n.order(Order{Recipe: standard, Pool: "p", Count: 5000})
		dying := idleNode(t, open().Guarded(&crashing{at: 3}), Options{Lease: 300 * time.Millisecond})
		equal(t, "finished", dying.runJob(n.ctx, must(n.readBatch(n.ctx, id))), false)
		n.start()
		testenv.Eventually(t, "the takeover", func() bool { return n.stock("p") == 5000 })
		n.whole(id, 5000)
	})
}
