//go:build bench && linux

package bench

import (
	"slices"
	"time"

	"idmint/integration/faults/link"
)

// steadyRate leaves the node running during Redis's rounds, so its heartbeats disturb both alike.
func steadyRate(r rig) (contenders []contender) {
	database := r.newDatabase()
	proxy := link.New(r.t, database.Addr)
	proxy.Delay(20 * time.Millisecond)
	for _, s := range slices.Insert(r.redises(), 0, r.onMySQL(database.DSNVia(proxy.Addr))) {
		played := 0
		contenders = append(contenders, contender{s.name, s.pids, func(window time.Duration) round {
			played++
			return steadyRound(r, s, numbered("id", played), window)
		}})
	}
	return contenders
}

// steadyRound uses a new key, because refills grow rare as a sequence ages.
// A lead-in shows the node the rate; the timed part is four times as long and must cross a refill.
func steadyRound(r rig, s server, key string, window time.Duration) round {
	load := repeated("INCR "+key, 1, counterShape)
	load.interval = time.Second / 50_000
	mark := func() string {
		if s.node == nil {
			return ""
		}
		return s.fields(r.t.Context(), r.t, "SEQ.INFO", key)["mark"]
	}
	load.play(r.t, s.addr, s.pids, window/2)
	before := mark()
	result := load.play(r.t, s.addr, s.pids, 2*window)
	if s.node != nil && mark() == before && window == *roundTime {
		r.t.Fatalf("the mark stayed at %s, so the round crossed no refill; raise -time", before)
	}
	for i := range result.prints {
		result.prints[i] ^= fingerprint(key, "")
	}
	return result
}
