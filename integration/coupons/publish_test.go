package coupons_test

import (
	"testing"

	"idmint/testenv"
)

func publishing(t *testing.T, redisArgs ...string) (u, consumer user) {
	t.Helper()
	t.Parallel()
	outside := testenv.StartRedis(t, redisArgs...)
	return connect(t, testenv.StartNode(t, "--publish-redis", "redis://"+outside.Addr)), user{t, outside.Client()}
}

func TestPublishedCodesArePoppedFromRedisAndClaimedHere(t *testing.T) {
	u, consumer := publishing(t)
	first, second := u.generate("p 10 TO REDIS"), u.generate("p 5 to redis")
	consumer.expect("[p:"+first+" p:"+second+"]", "LRANGE p:sets 0 -1")
	consumer.expect("-1", "TTL p:"+first)
	u.expect("0", "SCARD p")
	u.expect("nil", "SPOP p")
	u.expectFields("issued=10", "COUPON.BATCH", first)

	codes := consumer.drain("p:" + first)
	expectDistinct(t, codes, 10)
	u.expect("1", "COUPON.CLAIM", codes[0], "ann")
	testenv.Eventually(t, "the drained set is pruned", func() bool { return consumer.say("LRANGE p:sets 0 -1") == "[p:"+second+"]" })
	u.expect("1", "COUPON.REDEEM", codes[1], "order")

	u.expect("OK", "COUPON.VOID CODE", consumer.text("SRANDMEMBER p:"+second))
	consumer.expect("4", "SCARD p:"+second)
	u.expect("OK", "COUPON.VOID BATCH", second)
	consumer.expect("0", "EXISTS p:sets p:"+second)
}

func TestRefillFollowsTheStockInRedis(t *testing.T) {
	u, consumer := publishing(t)
	u.expect("OK", "COUPON.REFILL p 5 10 TO REDIS")
	listed := func(sets string) {
		testenv.Eventually(t, sets+" sets are listed", func() bool { return consumer.say("LLEN p:sets") == sets })
	}
	listed("1")
	consumer.list("SPOP", consumer.text("LINDEX p:sets 0"), 6)
	listed("2")
	u.expectFields("batches=2", "COUPON.POOL p")
}

func TestARedisThatMayEvictIsRefused(t *testing.T) {
	u, consumer := publishing(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	u.expect("-ERR noeviction", "COUPON.GENERATE p 10 TO REDIS")
	consumer.expect("0", "DBSIZE")
}
