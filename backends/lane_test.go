package backends_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"idmint/backends"
)

func drawLane(t *rapid.T) backends.Lane {
	count := rapid.Int64Range(1, 64).Draw(t, "count")
	return backends.Lane{Index: rapid.Int64Range(0, count-1).Draw(t, "index"), Count: count, Block: rapid.Int64Range(1, 20000).Draw(t, "block")}
}

func TestOrdinalFindsTheLanesHighestIDAtOrBelow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lane, id := drawLane(t), rapid.Int64Range(-1, math.MaxInt64).Draw(t, "id")
		ordinal := lane.Ordinal(id)
		if ordinal >= 0 {
			own := lane.ID(ordinal)
			if own > id || own < 0 || own/lane.Block%lane.Count != lane.Index || lane.Ordinal(own) != ordinal {
				t.Fatalf("ordinal %d is ID %d", ordinal, own)
			}
		}
		if ordinal < lane.Ordinal(math.MaxInt64) && lane.ID(ordinal+1) <= id {
			t.Fatalf("ID %d is the lane's too, and higher", lane.ID(ordinal+1))
		}
	})
}

func TestLaneOneOfFiveOwnsEveryFifthBlock(t *testing.T) {
	lane := backends.Lane{Index: 1, Count: 5, Block: 10000}
	for ordinal, want := range map[int64]int64{0: 10000, 9999: 19999, 10000: 60000, 19999: 69999} {
		if got := lane.ID(ordinal); got != want {
			t.Errorf("ordinal %d is ID %d, want %d", ordinal, got, want)
		}
	}
}
