package commands

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestAnIntegerReplyIsWhatStrconvWrites(t *testing.T) {
	agrees := func(n int64) bool {
		c := Call{out: []byte("before")}
		c.Int(n)
		return string(c.out) == "before:"+strconv.FormatInt(n, 10)+"\r\n"
	}
	// Each group of four digits is worked out by itself, so this covers every value of every group.
	for group := range int64(10_000) {
		for _, place := range []int64{1, 1e4, 1e8, 1e12} {
			if !agrees(group*place) || !agrees(group*place-1) {
				t.Fatalf("%d or the number before it is wrong", group*place)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if n := rapid.Int64().Draw(t, "n"); !agrees(n) {
			t.Fatalf("%d is wrong", n)
		}
	})
}
