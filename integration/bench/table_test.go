//go:build bench && linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// row is one comparison. Its first contender is idmint.
type row struct {
	name, load, beside string
	basis              basis
	target             float64
	contenders         func(rig) []contender
}

const (
	deep      = 256
	sameLoad  = "Redis, same load"
	deepRedis = "Redis INCR, depth 256"
	syncRedis = "Redis, appendfsync always"
)

func rows() []row {
	incr := func(depth int) script { return repeated("INCR id", depth, counterShape) }
	incrBy := repeated("INCRBY id 1", deep, counterShape)
	inTurn := overKeys(1, deep, func(i int) string { return numbered("id", i%16) })
	same := func(s script) func(rig) []contender { return versus(s, s) }
	drawing := func(s script, setup ...call) func(rig) []contender { return versus(s, incr(deep), setup...) }
	scrambled := drawing(counted("SEQ.NEXT id", 1000, scrambledShape), call{"SEQ.CREATE", "id", "SCRAMBLE", "12"})
	return []row{
		{"incr-1", "INCR, depth 1", sameLoad, perCPU, 0.95, same(incr(1))},
		{"incr-16", "INCR, depth 16", sameLoad, perCPU, 1.7, same(incr(16))},
		{"incr-256", "INCR, depth 256", sameLoad, perCPU, 6, same(incr(deep))},
		{"incrby-256", "INCRBY key 1, depth 256", sameLoad, perCPU, 6, same(incrBy)},
		{"multi-incr", "INCR, 256 in a MULTI", sameLoad, perCPU, 6, same(inMulti(incr(deep)))},
		{"multi-incrby", "INCRBY key 1, 256 in a MULTI", sameLoad, perCPU, 6, same(inMulti(incrBy))},
		{"keys-in-turn", "INCR, depth 256, 16 keys in turn", sameLoad, perCPU, 3, same(inTurn)},
		{"keys-random", "INCR, depth 256, 100,000 keys", sameLoad, perCPU, 2, randomKeys},
		{"snowflake-1000", "SNOWFLAKE.NEXT 1000", deepRedis, perBoth, 4, drawing(counted("SNOWFLAKE.NEXT", 1000, snowflakeShape))},
		{"snowflake-256", "SNOWFLAKE.NEXT, depth 256", deepRedis, perBoth, 4, drawing(repeated("SNOWFLAKE.NEXT", deep, snowflakeShape))},
		{"objectid", "OBJECTID.NEXT 1000", deepRedis, perBoth, 6, drawing(counted("OBJECTID.NEXT", 1000, objectIDShape))},
		{"uuid", "UUID.NEXT 1000", deepRedis, perBoth, 3, drawing(counted("UUID.NEXT", 1000, uuidShape))},
		{"scrambled", "scrambled SEQ.NEXT key 1000", deepRedis, perBoth, 0.7, scrambled},
		{"spop-embedded", "SPOP, depth 16, embedded", syncRedis, perSecond, 1, func(r rig) []contender { return popping(r, r.embedded()) }},
		{"spop-mysql", "SPOP, depth 16, on MySQL", syncRedis, perSecond, 0.5, func(r rig) []contender { return popping(r, r.onNewDatabase()) }},
		{"strict", "STRICT INCR on MySQL", "a REPLACE INTO ticket table", perSecond, 15, strictVersusTickets},
		{"new-keys", "first INCR of a key on MySQL", "one INSERT per key", perSecond, 2, func(r rig) []contender { return newKeysVersusInserts(r, 1) }},
		{"new-keys-16", "the same, depth 16", "one INSERT per key", perSecond, 2, func(r rig) []contender { return newKeysVersusInserts(r, 16) }},
		{"take", "COUPON.TAKE on MySQL", "Redis SPOP and one UPDATE", perSecond, 2, takeVersusUpdate},
		{"redeem", "COUPON.REDEEM on MySQL", "one UPDATE", perSecond, 2, redeemVersusUpdate},
		{"steady", "INCR at 50,000 a second, store 20 ms away", "Redis at that rate", byTail, 1.5, steadyRate},
	}
}

// TestBench fails on a wrong reply. A missed target is only reported.
func TestBench(t *testing.T) {
	ratios := table{name: "ratios", header: []string{"Row", "Load", "Beside", "Compared by", "Ratio", "Target", "Met"}}
	details := table{name: "details", header: []string{"Row", "Server", "IDs per second", "CPU per ID", "p50", "p99", "p99.9", "Peak memory", "Load's CPU"}}
	base := newRig(t)
	var order []string
	for _, r := range rows() {
		order = append(order, r.name)
		base.run(t, r.name, func(on rig) {
			t := on.t
			all := compete(t, r.contenders(on))
			for _, f := range all {
				t.Log(f.cells())
			}
			ours, theirs := all[0], r.basis.hardest(all[0], all[1:])
			ratios.add(t, r.name, r.verdict(r.basis.ratio(ours, theirs))...)
			details.rows = append(details.rows, append([]string{r.name}, ours.cells()...), append([]string{r.name}, theirs.cells()...))
		})
	}
	details.publish(t, order)
	ratios.publish(t, order)
	if *writeDocs {
		drawChart(t, ratios.rows)
	}
}

func (r row) verdict(ratio float64) []string {
	target := fmt.Sprintf("%gx", r.target)
	if r.basis.ceiling {
		target = "at most " + target
	}
	return []string{r.load, r.beside, r.basis.name, times(ratio), target, yesOrNo(!r.basis.worse(ratio, r.target))}
}

func (f figures) cells() []string {
	return []string{
		f.name, grouped(f.perSecond), duration(f.cpuPerID), duration(f.p50), duration(f.p99), duration(f.p999),
		mebibytes(f.memory), fmt.Sprintf("%.0f%%", 100*f.loadShare),
	}
}

// playing makes the server a contender that gets a script from next before each round.
func (s server) playing(t *testing.T, next func(window time.Duration) script) contender {
	return contender{s.name, s.pids, func(window time.Duration) round { return next(window).play(t, s.addr, s.pids, window) }}
}

func always(s script) func(time.Duration) script { return func(time.Duration) script { return s } }

// supply is how much a round is given of something that it uses up. It ends early if that runs out.
func supply(perSecond int, window time.Duration) int {
	return max(int(float64(perSecond)*window.Seconds()), 2*connections)
}

func versus(ours, theirs script, setup ...call) func(rig) []contender {
	return func(r rig) []contender {
		node := r.embedded()
		for _, words := range setup {
			node.do(r.t.Context(), r.t, words...)
		}
		contenders := []contender{node.playing(r.t, always(ours))}
		for _, peer := range r.redises() {
			contenders = append(contenders, peer.playing(r.t, always(theirs)))
		}
		return contenders
	}
}

func randomKeys(r rig) (contenders []contender) {
	const keys = 100_000
	random := rand.New(rand.NewPCG(1, 1))
	load := overKeys(4000, deep, func(int) string { return numbered("id", random.IntN(keys)) })
	for _, s := range slices.Insert(r.redises(), 0, r.embedded()) {
		s.createKeys(r.t, keys)
		contenders = append(contenders, s.playing(r.t, always(load)))
	}
	return contenders
}

// createKeys draws once from each of the keys id:0, id:1 and so on.
func (s server) createKeys(t *testing.T, count int) {
	depth := 100
	if count%depth != 0 {
		depth = 1
	}
	load := overKeys(count/depth, depth, func(i int) string { return numbered("id", i) })
	load.limit = len(load.bursts)
	if made := load.play(t, s.addr, s.pids, *wideLimit).ids; made != count {
		t.Fatalf("%s made only %d of %d keys within -limit", s.name, made, count)
	}
}

func popping(r rig, node server) (contenders []contender) {
	const depth = 16
	// A rewrite of the log would fork onto the server's core, also during another's round.
	peers := r.redises("--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")
	for _, s := range slices.Insert(peers, 0, node) {
		contenders = append(contenders, s.playing(r.t, func(window time.Duration) script {
			load := repeated("SPOP pool", depth, couponShape)
			load.limit = supply(300_000/depth, window)
			left, err := s.client.SCard(r.t.Context(), "pool").Result()
			check(r.t, err)
			if missing := load.limit*depth - int(left); missing > 0 {
				s.stock(r.t.Context(), r.t, "pool", missing)
			}
			return load
		}))
	}
	return contenders
}
