//go:build bench && linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

const brief = 50 * time.Millisecond

// Redis stands in for a faulty server: GET repeats whatever it was given.
func TestWrongRepliesAreCaught(t *testing.T) {
	peer := testenv.StartRedis(t)
	snowflake := func(at time.Time) int64 { return (at.UnixMilli() - twitterEpochMillis) << 22 }
	check(t, peer.Client().MSet(t.Context(), "text", "abc", "stale", snowflake(time.Now().Add(-time.Second)),
		"ahead", snowflake(time.Now().Add(time.Hour)), "fixed", "123456789012").Err())
	for want, load := range map[string]script{
		"not an integer": inMulti(repeated("INCR text", 4, counterShape)),
		`missing: "$-1`:  repeated("GET absent", 1, scrambledShape),
		"bad ID":         repeated("GET text", 16, scrambledShape),
		"time: -":        repeated("GET stale", 16, snowflakeShape),
		"time: 59m":      repeated("GET ahead", 16, snowflakeShape),
		"0 IDs where 1":  repeated("PING", 1, counterShape),
	} {
		if _, err := load.try(t, peer.Addr, nil, brief); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if same := repeated("GET fixed", 1, scrambledShape).play(t, peer.Addr, nil, brief); duplicates(same.prints) != len(same.prints)-1 {
		t.Error("a constant reply was not seen as duplicates")
	}
}

func TestEveryIDIsCountedOnce(t *testing.T) {
	peer := testenv.StartRedis(t)
	result := overKeys(3, 16, func(i int) string { return numbered("id", i%2) }).play(t, peer.Addr, nil, brief)
	issued, err := peer.Client().Get(t.Context(), "id:0").Int()
	check(t, err)
	if repeats := duplicates(result.prints); result.ids != 2*issued || repeats > 0 {
		t.Fatalf("counted %d IDs with %d repeats; Redis issued %d", result.ids, repeats, 2*issued)
	}
}

// A closed loop would have only one slow request per connection.
func TestPacedLoadChargesAStallToEveryRequest(t *testing.T) {
	peer := testenv.StartRedis(t)
	load := repeated("INCR id", 1, counterShape)
	load.interval = brief / 1000
	g := newGenerator(load, brief)
	defer g.close()
	check(t, g.dial(peer.Addr))
	check(t, connect(t, redis.Options{Addr: peer.Addr}).ClientPause(t.Context(), 20*brief).Err())
	check(t, g.run())
	if len(g.latencies) != 1000 || slices.Min(g.latencies) < brief {
		t.Fatalf("%d requests, the quickest in %v; want 1000, all delayed", len(g.latencies), slices.Min(g.latencies))
	}
}

func TestWritingSomeRowsKeepsTheOthers(t *testing.T) {
	old := table{header: []string{"Row", "Figure"}, rows: [][]string{{"a", "1"}, {"b", "2"}, {"b", "3"}, {"gone", "4"}}}
	fresh := table{header: old.header, rows: [][]string{{"c", "5"}, {"a", "6"}}}
	fresh.merge(old.String(), []string{"a", "b", "c"})
	if got := fmt.Sprint(fresh.rows); got != "[[a 6] [b 2] [b 3] [c 5]]" {
		t.Fatal(got)
	}
}
