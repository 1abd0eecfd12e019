package coupon

import (
	"strings"
	"testing"
	"time"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

func TestOfAllNodesThatSeeLowStockOneStartsABatch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		n := idleNode(t, open(), Options{})
		succeeds(t, n.SetRefill(n.ctx, "p", Refill{Recipe: standard, Below: 10, Count: 30, ValidDays: 2}))
		refused(t, errOf(n.Pop(n.ctx, "p", 1)), backends.KindTryAgain)
		seen := must(n.read(n.ctx).IdleRefills(false))[0]
		succeeds(t, n.refillIfLow(n.ctx, seen, 0))
		succeeds(t, n.refillIfLow(n.ctx, seen, 0))
		succeeds(t, n.refillPools(n.ctx))
		ids := must(n.Batches(n.ctx, "p"))
		equal(t, "batches", len(ids), 1)
		info := must(n.Batch(n.ctx, ids[0]))
		equal(t, "validity", info.Expires.Sub(info.Created), 48*time.Hour)

		for range 3 {
			startNode(t, open(), Options{})
		}
		for round := range 3 {
			testenv.Eventually(t, "the refill", func() bool { return n.stock("p") >= 30 })
			n.pop("p", int(n.stock("p"))-10)
			succeeds(t, n.refillPools(n.ctx))
			equal(t, "batches at the level", len(must(n.Batches(n.ctx, "p"))), round+1)
			n.pop("p", 1)
		}
		testenv.Eventually(t, "the refill", func() bool { return n.stock("p") == 39 })
		succeeds(t, n.StopRefill(n.ctx, "p"))
		n.drain("p")
		equal(t, "codes without a rule", len(n.drain("p")), 0)
	})
}

func (n *node) suspension(pool string) (why string) {
	testenv.Eventually(n.t, "the rule to be suspended", func() bool {
		why = must(n.Pool(n.ctx, pool)).Suspended
		return why != ""
	})
	return why
}

func TestARuleIsSuspendedWhenItsBatchIsRefusedOrFails(t *testing.T) {
	onEachStore(t, func(t *testing.T, n *node) {
		rule := Refill{Recipe: Recipe{Pattern: "########", Alphabet: "digits"}, Below: 1000, Count: 40}
		succeeds(t, n.SetRefill(n.ctx, "guessable", rule))
		equal(t, "names the cause", strings.Contains(n.suspension("guessable"), "easy to guess"), true)
		equal(t, "codes", len(n.drain("guessable")), 80)
		equal(t, "codes once empty", len(n.drain("guessable")), 0)

		must(n.add("other", numbered("%d", 0, 10)...))
		succeeds(t, n.SetRefill(n.ctx, "full", Refill{Recipe: digits("#"), Below: 1, Count: 1}))
		equal(t, "names the cause", strings.Contains(n.suspension("full"), "cannot fit"), true)
		succeeds(t, n.refillPools(n.ctx))
		equal(t, "batches", len(must(n.Batches(n.ctx, "full"))), 1)
		succeeds(t, n.SetRefill(n.ctx, "full", Refill{Recipe: standard, Below: 1, Count: 1}))
		testenv.Eventually(t, "the rule to resume", func() bool { return n.stock("full") == 1 })
	})
}
