package coupon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/coupon/couponsql"
	"idmint/testenv"
)

func onEachStoreWithRedis(t *testing.T, test func(t *testing.T, n *node)) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		test(t, idleNode(t, open(), Options{Redis: testenv.StartRedis(t).Client()}))
	})
}

func (n *node) sets(pool string) []string {
	return must(n.outlet.redis.LRange(n.ctx, pool+":sets", 0, -1).Result())
}

func TestAPublishedPoolIsRefilledAndPruned(t *testing.T) {
	onEachStoreWithRedis(t, func(t *testing.T, n *node) {
		n.start()
		startNode(t, n.store, n.options)
		client := n.outlet.redis
		succeeds(t, n.SetRefill(n.ctx, "p", Refill{Recipe: standard, Below: 10, Count: 50, ToRedis: true}))
		testenv.Eventually(t, "the first set", func() bool { return len(n.sets("p")) == 1 })
		first := n.sets("p")[0]
		equal(t, "the set's expiry", client.TTL(n.ctx, first).Val(), -1)
		equal(t, "codes served by idmint", len(n.drain("p")), 0)

		popped := client.SPopN(n.ctx, first, 41).Val()
		equal(t, "claimed", must(n.change(Claim, popped[0], "", "ann")), true)
		testenv.Eventually(t, "the standby", func() bool { return len(n.sets("p")) == 2 })
		popped = append(popped, client.SPopN(n.ctx, first, 41).Val()...)
		ids := must(n.Batches(n.ctx, "p"))
		testenv.Eventually(t, "pruning", func() bool { return must(n.Batch(n.ctx, ids[0])).State == couponsql.Drained })
		sameCodes(t, popped, n.codes(ids[0]))
		sameCodes(t, n.sets("p"), []string{fmt.Sprint("p:", ids[1])})
		info := must(n.Pool(n.ctx, "p"))
		equal(t, "batches and issued codes", [2]int64{info.Batches, info.Issued}, [2]int64{2, 100})
	})
}

func TestVoidAndExpiredCodesLeaveRedis(t *testing.T) {
	onEachStoreWithRedis(t, func(t *testing.T, n *node) {
		n.start()
		order := Order{Recipe: standard, Pool: "p", Count: 5, ToRedis: true}
		voided, expired := n.load(order), n.load(order)
		codes := n.codes(voided)
		succeeds(t, n.VoidCode(n.ctx, codes[0], anyPool))
		sameCodes(t, n.outlet.redis.SMembers(n.ctx, n.sets("p")[0]).Val(), codes[1:])
		succeeds(t, n.VoidBatch(n.ctx, voided, false))
		sameCodes(t, n.sets("p"), []string{fmt.Sprint("p:", expired)})
		refused(t, errOf(n.change(Claim, codes[1], "", "ann")), KindVoid)
		n.expire(expired)
		testenv.Eventually(t, "pruning", func() bool { return len(n.sets("p")) == 0 })
		sameCodes(t, n.outlet.redis.Keys(n.ctx, "*").Val(), []string{"p:published"})
	})
}

func TestARedisThatMayEvictIsRefused(t *testing.T) {
	onEachStoreWithRedis(t, func(t *testing.T, n *node) {
		order := Order{Recipe: standard, Pool: "p", Count: 5, ToRedis: true}
		equal(t, "without a Redis", errOf(idleNode(t, n.store, Options{}).Generate(n.ctx, order)), errNoRedis)
		queued := n.order(order)
		succeeds(t, n.outlet.redis.ConfigSet(n.ctx, "maxmemory-policy", "allkeys-lru").Err())
		refused(t, errOf(n.Generate(n.ctx, order)), backends.KindOther)
		refused(t, n.SetRefill(n.ctx, "p", Refill{Recipe: standard, Below: 1, Count: 1, ToRedis: true}), backends.KindOther)
		n.start()
		if info := n.settled(queued); info.State != couponsql.Failed || !strings.Contains(info.Error, "allkeys-lru") {
			t.Fatalf("got %+v", info)
		}
		equal(t, "keys and index rows", n.outlet.redis.DBSize(n.ctx).Val()+n.rows("codes"), 0)
	})
}

func TestABatchThatRedisMayHaveServedIsNeverSentAgain(t *testing.T) {
	onEachStoreWithRedis(t, func(t *testing.T, n *node) {
		client := n.outlet.redis
		succeeds(t, client.Set(n.ctx, "p:sets", "in the way", 0).Err())
		id := n.order(Order{Recipe: standard, Pool: "p", Count: 5, ToRedis: true})
		equal(t, "finished", n.attempt(id), false)
		if info := must(n.Batch(n.ctx, id)); info.Stage != couponsql.Listing || !strings.Contains(info.Error, "WRONGTYPE") {
			t.Fatalf("got %+v", info)
		}
		succeeds(t, client.FlushAll(n.ctx).Err())
		equal(t, "finished", n.attempt(id), true)
		equal(t, "state", must(n.Batch(n.ctx, id)).State, couponsql.Failed)
		equal(t, "sets", len(n.sets("p")), 0)
		equal(t, "a code that may be out", n.check(n.codes(id)[0]).State, Issued)
	})
}

func TestAFrozenRedisHoldsUpNoCommand(t *testing.T) {
	frozen := testenv.StartRedis(t)
	patient := redis.NewClient(&redis.Options{Addr: frozen.Addr, ReadTimeout: -1, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = patient.Close() })
	n := startNode(t, storetest.Open(t), Options{Redis: patient})
	order := Order{Recipe: standard, Pool: "p", Count: 5, ToRedis: true}
	id := n.load(order)
	frozen.Pause()
	defer frozen.Resume()
	refused(t, n.VoidCode(n.ctx, n.codes(id)[0], anyPool), backends.KindTryAgain)
	refused(t, n.VoidBatch(n.ctx, id, false), backends.KindTryAgain)
	refused(t, errOf(n.Generate(n.ctx, order)), backends.KindTryAgain)
}
