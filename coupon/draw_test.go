package coupon

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
)

func TestAPoolServesItsBatchesOldestFirstAndThenIsEmpty(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		first, standby := n.fill("p", 1000), n.fill("p", 300)
		want := append(n.whole(first, 1000), n.whole(standby, 300)...)
		got := n.pop("p", 1)
		equal(t, "stock", n.stock("p"), 1299)
		got = slices.Concat(got, n.pop("p", 1100), n.pop("p", 0), n.pop("p", 500))
		equal(t, "served in order", slices.Equal(got, want), true)
		equal(t, "left", len(n.pop("p", 1)), 0)
		equal(t, "pool", must(n.Pool(n.ctx, "p")), PoolInfo{Name: "p", Issued: 1300, Batches: 2})
		equal(t, "state", must(n.Batch(n.ctx, standby)).State, couponsql.Drained)
		equal(t, "issued here", n.Issued(), 1300)
	})
}

func TestConcurrentPopsOnSeveralNodesGiveEachCodeOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		nodes := []*node{startNode(t, open(), Options{}), startNode(t, open(), Options{}), startNode(t, open(), Options{})}
		var want []string
		for range 3 {
			want = append(want, nodes[0].codes(nodes[0].fill("p", 1500))...)
		}
		got := make([][]string, 30)
		var clients sync.WaitGroup
		for i := range got {
			clients.Go(func() {
				for codes := []string{""}; len(codes) > 0; got[i] = append(got[i], codes...) {
					codes = nodes[i%3].pop("p", 1+i%16)
				}
			})
		}
		clients.Wait()
		sameCodes(t, slices.Concat(got...), want)
	})
}

func TestAnEmptyPoolWithABatchOnItsWayIsNotCalledEmpty(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{})
		must(n.add("p", "LAST"))
		id := n.order(Order{Recipe: standard, Pool: "p", Count: 10})
		if drawn := must(n.Pop(n.ctx, "p", 2)); len(drawn.Codes) != 1 || !drawn.More {
			t.Fatalf("got %+v", drawn)
		}
		_, err := n.Pop(n.ctx, "p", 1)
		equal(t, "SPOP is told to wait", errors.Is(err, ErrOnItsWay), true)
		_, err = n.take("p", "ann")
		refused(t, err, backends.KindTryAgain)
		refused(t, n.Issue(n.ctx, id), backends.KindTryAgain)
		equal(t, "stock", n.stock("p"), 0)
		n.start()
		n.settled(id)
		equal(t, "codes", len(n.drain("p")), 10)
	})
}

func TestAMissingPoolAndASequenceAreToldApart(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		equal(t, "codes", len(n.pop("missing", 1)), 0)
		_, err := n.take("missing", "ann")
		refused(t, err, KindNoPool)
		equal(t, "keys made", must(n.store.CountKeys(n.ctx)), 0)

		succeeds(t, n.store.Edit(n.ctx, backends.Edit{IDs: []backends.MarkID{backends.KeyMarks.With("seq")}, Apply: func(marks []backends.Mark) error {
			marks[0].Definition, marks[0].Listed = "{}", true
			marks[0].Save(backends.MirrorSoon)
			return nil
		}}))
		member := &Membership{Pool: "seq", Code: "A"}
		n.Contains(n.ctx, []*Membership{member})
		for _, err := range []error{
			member.Err, errOf(n.Pop(n.ctx, "seq", 1)), errOf(n.take("seq", "ann")), errOf(n.add("seq", "A")),
			errOf(n.Available(n.ctx, "seq")), errOf(n.Owned(n.ctx, "seq", "ann")), errOf(n.Pool(n.ctx, "seq")),
			errOf(n.BeginImport(n.ctx, "seq")), errOf(n.Generate(n.ctx, Order{Recipe: standard, Pool: "seq", Count: 1})),
			n.SetRefill(n.ctx, "seq", Refill{Recipe: standard, Below: 1, Count: 1}),
		} {
			refused(t, err, backends.KindWrongType)
		}
	})
}

func errOf[T any](_ T, err error) error { return err }

func TestRacingTakesGiveEachOwnerOneCodeAndWasteNone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		nodes := []*node{startNode(t, open(), Options{}), startNode(t, open(), Options{})}
		nodes[0].fill("p", 250)
		nodes[0].fill("p", 51)
		takings := make([][]*Taking, 6)
		var clients sync.WaitGroup
		for i := range takings {
			for owner := range 600 {
				takings[i] = append(takings[i], &Taking{Pool: "p", Owner: fmt.Sprint(owner / 2)})
			}
			clients.Go(func() {
				for part := range slices.Chunk(takings[i], 10+i) {
					nodes[i%2].Take(t.Context(), part)
				}
			})
		}
		clients.Wait()
		codeOf := map[string]string{}
		for _, taking := range slices.Concat(takings...) {
			succeeds(t, taking.Err)
			if codeOf[taking.Owner] == "" {
				codeOf[taking.Owner] = taking.Code
			}
			equal(t, "the owner's code", taking.Code, codeOf[taking.Owner])
		}
		for owner, code := range codeOf {
			equal(t, "the code's owner", nodes[1].check(code).Owner, owner)
		}
		equal(t, "stock", nodes[1].stock("p"), 1)
		nodes[1].drain("p")
		equal(t, "a latecomer's code", must(nodes[0].take("p", "late")), "")
		equal(t, "a retry on the empty pool", must(nodes[0].take("p", "7")), codeOf["7"])
	})
}

func TestAGroupSharesOneCommitAcrossPoolsAndBatches(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{})
		var additions []*Addition
		var takings []*Taking
		for i := range 300 {
			additions = append(additions, &Addition{Pool: fmt.Sprint("p", i%3), Codes: []string{fmt.Sprint("C", i), "SHARED"}})
			takings = append(takings, &Taking{Pool: fmt.Sprint("p", i%3), Owner: fmt.Sprint(i)})
		}
		before := n.store.Health().Commits
		n.Add(n.ctx, additions)
		n.Take(n.ctx, takings)
		equal(t, "commits", n.store.Health().Commits-before, 2)
		equal(t, "added by the first", additions[0].Added, 2)
		equal(t, "added by the last", additions[299].Added, 1)
		equal(t, "stock", n.stock("p0")+n.stock("p1")+n.stock("p2"), 1)
	})
}

func TestADrawSpansManySmallBatches(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		codes := numbered("C%d", 0, 100)
		for _, code := range codes {
			must(n.add("p", code))
		}
		equal(t, "in order of adding", slices.Equal(append(n.pop("p", 75), n.drain("p")...), codes), true)
		stats := must(n.Stats(n.ctx, 5))
		equal(t, "batches in the overview", len(stats.Batches), 5)
		equal(t, "pool in the overview", stats.Pools[0], PoolInfo{Name: "p", Issued: 100, Batches: 100})
	})
}
