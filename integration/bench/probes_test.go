//go:build bench && linux

package bench

import "slices"

func probes() []probe {
	return slices.Concat(sequenceProbes(), timeProbes(), couponProbes(), batchProbes(), redisProbes(), transportProbes(), programProbes())
}

// once sends a template one time, and forEach n times.
func once(template string) step    { return func(x *trial) { x.pipeline(x.expand(template, 1)) } }
func forEach(template string) step { return func(x *trial) { x.pipeline(x.expand(template, x.n)) } }

func withKeys(x *trial)     { x.createKeys(x.t, x.n) }
func withNewCodes(x *trial) { x.codes = randomCodes(x.n) }
func withBatch(x *trial)    { x.batch = x.generate(x.ctx, x.t, "pool", x.n) }
func withStock(x *trial)    { x.stock(x.ctx, x.t, "pool", x.n) }
func withIssued(x *trial)   { x.codes = shuffled(x.issue(x.ctx, x.t, "pool", x.n)) }

// withBatches gives the pool n batches of 10 codes, or enough for a hundred draws.
func withBatches(x *trial) {
	for range x.n {
		x.batch = x.generate(x.ctx, x.t, "pool", max(10, 100/x.n+1))
	}
}

func withScrambled(x *trial) {
	x.call("SEQ.CREATE", "id", "SCRAMBLE", "12")
	var err error
	x.codes, err = x.call("SEQ.NEXT", "id", "100").StringSlice()
	check(x.t, err)
}

func sequenceProbes() []probe {
	strict, formatted := once("SEQ.CREATE id STRICT"), once("SEQ.CREATE id FORMAT INV-{yyyy}{MM}{dd}-{n:9}")
	return []probe{
		many("mixed", 3000, "INCR a; INCRBY b 5; GET a; PING; INCR b; INCRBY a 1", once("INCR a; INCR b")).alsoRedis(),
		many("mixed-schemes", 300, "INCR a; SNOWFLAKE.NEXT; SPOP pool; UUID.NEXT; INCR id; OBJECTID.NEXT", withStock, strict),
		many("incr-new", 2000, "INCR id:{i}").alsoRedis(),
		many("incr-strict", 500, "INCR id; INCR other", strict, once("SEQ.CREATE other STRICT")),
		many("incrby", 10_000, "INCRBY id 1000").alsoRedis(),
		many("get", 2000, "GET id:{i}", withKeys).alsoRedis(),
		many("get-strict", 1000, "GET id", strict, once("INCR id")),
		large("mget", 2000, "MGET {keys}", "key", withKeys).alsoRedis(),
		large("mget-unknown", 2000, "MGET {keys}", "key").alsoRedis(),
		many("set", 200, "SET id:{i} 5000000", withKeys).alsoRedis(),
		many("setnx", 200, "SETNX id:{i} 0").alsoRedis(),
		many("seq-create", 200, "SEQ.CREATE id:{i} START 100"),
		many("seq-next", 10_000, "SEQ.NEXT id", once("INCR id")),
		large("seq-next-count", 100_000, "SEQ.NEXT id {n}", "ID", once("INCR id")),
		large("seq-next-format", 50_000, "SEQ.NEXT id {n}", "formatted ID", formatted),
		large("seq-next-scramble", 50_000, "SEQ.NEXT id {n}", "scrambled ID", withScrambled),
		many("seq-take", 500, "SEQ.TAKE id order:{i}", strict),
		many("seq-alter", 100, "SEQ.ALTER id:{i} STEP 50", withKeys),
		many("seq-decode", 3000, "SEQ.DECODE id {code}", withScrambled),
		many("seq-info", 1000, "SEQ.INFO id:{i}", withKeys),
		many("seq-drop", 100, "SEQ.DROP id:{i}", withKeys),
		many("nodes", 300, "NODES"),
		amid("lane", 5000, "LANE.POSITIONS 0", "keys", withKeys),
	}
}

func timeProbes() []probe {
	return []probe{
		large("snowflake-count", 100_000, "SNOWFLAKE.NEXT {n}", "ID", once("SNOWFLAKE.NEXT")),
		many("snowflake-create", 30, "SNOWFLAKE.CREATE g{i} LAYOUT discord; SNOWFLAKE.NEXT g{i}"),
		many("snowflake-decode", 3000, "SNOWFLAKE.DECODE 1307025659294674945"),
		many("snowflake-info", 1000, "SNOWFLAKE.INFO"),
		large("objectid-count", 100_000, "OBJECTID.NEXT {n}", "ID"),
		many("objectid-decode", 3000, "OBJECTID.DECODE 7fffffff0000000000000000"),
		large("uuid-v7-count", 100_000, "UUID.NEXT V7 {n}", "ID"),
		large("uuid-v4-count", 100_000, "UUID.NEXT V4 {n}", "ID"),
	}
}

func couponProbes() []probe {
	taken, redeemed := forEach("COUPON.TAKE pool user:{i}"), forEach("COUPON.REDEEM {code} order:{i}")
	return []probe{
		large("sadd-large", 10_000, "SADD pool {codes}", "code", withNewCodes).alsoRedis(),
		many("sadd-single", 500, "SADD pool {code}", withNewCodes).alsoRedis(),
		many("spop", 5000, "SPOP pool", withStock).alsoRedis(),
		large("spop-count", 10_000, "SPOP pool {n}", "code", withStock).alsoRedis(),
		amid("scard", 10_000, "SCARD pool", "codes", withStock).alsoRedis(),
		many("sismember", 500, "SISMEMBER pool {code}", withNewCodes, once("SADD pool {codes}")).alsoRedis(),
		many("coupon-take", 500, "COUPON.TAKE pool user:{i}", withStock),
		many("coupon-take-again", 500, "COUPON.TAKE pool user:{i}", withStock, taken),
		many("coupon-owned", 500, "COUPON.OWNED pool user:{i}", withStock, taken),
		many("coupon-claim", 500, "COUPON.CLAIM {code} user:{i}", withIssued),
		many("coupon-redeem", 500, "COUPON.REDEEM {code} order:{i}", withIssued),
		many("coupon-release", 500, "COUPON.RELEASE {code} order:{i}", withIssued, redeemed),
		many("coupon-check", 500, "COUPON.CHECK {code}", withIssued),
		many("coupon-void-code", 200, "COUPON.VOID CODE {code}", withIssued),
	}
}

func batchProbes() []probe {
	return []probe{
		{name: "coupon-generate", load: "`COUPON.GENERATE pool {n}`, until live", size: 20_000, unit: "code", prepare: generating},
		{name: "coupon-generate-dense", load: "the same, filling half of a DENSE pattern", size: 5000, unit: "code", prepare: generatingDense},
		{name: "coupon-publish", load: "the same, TO REDIS", size: 10_000, unit: "code", prepare: publishing},
		{name: "coupon-scan", load: "`COUPON.SCAN` of a whole batch", size: 10_000, unit: "code", setup: []step{withBatch}, prepare: scanningBatch},
		large("coupon-issue", 10_000, "COUPON.ISSUE {batch}", "code", withBatch),
		large("coupon-void-batch", 10_000, "COUPON.VOID BATCH {batch}", "code", withBatch),
		many("coupon-refill", 100, "COUPON.REFILL pool 1 10; COUPON.REFILL pool OFF", withStock),
		many("batches-generate", 200, "COUPON.GENERATE pool 10"),
		amid("batches-draw", 200, "COUPON.TAKE pool user:{i}; SPOP pool", "batches", withBatches),
		amid("batches-count", 200, "SCARD pool", "batches", withBatches),
		large("batches-list", 200, "COUPON.BATCHES pool", "batch", withBatches),
		amid("batches-info", 200, "COUPON.BATCH {batch}; COUPON.POOL pool", "batches", withBatches),
	}
}

func redisProbes() []probe {
	return []probe{
		many("ping", 10_000, "PING; ECHO hello; TIME; SELECT 0; UNWATCH").alsoRedis(),
		many("hello", 2000, "HELLO 2; RESET").alsoRedis(),
		many("client", 2000, "CLIENT SETNAME a; CLIENT GETNAME; CLIENT ID; CLIENT SETINFO LIB-NAME a; CLIENT INFO; CLIENT LIST"),
		many("command", 30, "COMMAND COUNT; COMMAND INFO incr; COMMAND DOCS").alsoRedis(),
		many("config", 2000, "CONFIG GET databases").alsoRedis(),
		many("discard", 2000, "MULTI; INCR id; DISCARD").alsoRedis(),
		many("multi-small", 3000, "MULTI; INCR a; INCR b; EXEC").alsoRedis(),
		{name: "multi-large", load: "one MULTI of INCRs on 16 keys", size: 20_000, unit: "command", withRedis: true, prepare: oneTransaction},
		many("exists", 1000, "EXISTS id:{i}; TYPE id:{i}; TTL id:{i}; PTTL id:{i}", withKeys).alsoRedis(),
		large("keys", 5000, "KEYS id:*", "key", withKeys).alsoRedis(),
		amid("dbsize", 5000, "DBSIZE", "keys", withKeys).alsoRedis(),
		amid("info", 5000, "INFO", "keys", withKeys).alsoRedis(),
		{name: "scan", load: "SCAN of every key, COUNT 1000", size: 100_000, unit: "key", withRedis: true, setup: []step{withKeys}, prepare: scanningKeys},
	}
}

func generating(x *trial) (int, func()) { return x.n, func() { withBatch(x) } }

func generatingDense(x *trial) (int, func()) {
	pattern, count := "#", 5
	for ; count*10 <= x.n; count *= 10 {
		pattern += "#"
	}
	return count, func() { x.generate(x.ctx, x.t, "pool", count, "PATTERN", pattern, "ALPHABET", "digits", "DENSE") }
}

func publishing(x *trial) (int, func()) {
	x.restart("--publish-redis", "redis://"+x.rig.redis("debian").addr)
	return x.n, func() { x.generate(x.ctx, x.t, "pool", x.n, "TO", "REDIS") }
}

func scanningBatch(x *trial) (int, func()) {
	return x.n, func() {
		seen := 0
		x.scanBatch(x.ctx, x.t, x.batch, func(string) { seen++ })
		x.expect("codes", seen, x.n)
	}
}

func scanningKeys(x *trial) (int, func()) {
	return x.n, func() {
		seen := 0
		keys := x.client.Scan(x.ctx, 0, "", 1000).Iterator()
		for range keys.Vals(x.ctx) {
			seen++
		}
		check(x.t, keys.Err())
		x.expect("keys", seen, x.n)
	}
}

func oneTransaction(x *trial) (int, func()) {
	pipe := x.client.TxPipeline()
	for i := range x.n {
		pipe.Incr(x.ctx, numbered("id", i%16))
	}
	return x.n, func() {
		_, err := pipe.Exec(x.ctx)
		check(x.t, err)
	}
}

func (x *trial) expect(what string, got, want int) {
	if got != want {
		x.t.Fatalf("%s: %d %s, want %d", x.name, got, what, want)
	}
}

// restart gives the node more settings.
func (x *trial) restart(args ...string) {
	x.rig.cores.onServerCore(x.t, func() { x.node.Restart(x.t, args...) })
	x.pids[0] = x.node.Pid()
}
