package segment_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"idmint/backends/segment"
	"idmint/backends/store/storetest"
)

var midnight = time.Date(2027, 3, 1, 0, 0, 0, 0, time.FixedZone("Tokyo", 9*3600)).Unix()

func TestNodesWhoseClocksStraddleMidnightIssueNoTextTwice(t *testing.T) {
	s, key := storetest.Open(t), ""
	rapid.Check(t, func(rt *rapid.T) {
		key += "k"
		nodes, seen := &cluster{store: s}, map[string]bool{}
		nodes.start().wall.Store(midnight - 1)
		nodes.start().wall.Store(midnight)
		spec := segment.Spec{Start: 1, Step: 5, Strict: rapid.Bool().Draw(rt, "strict"), Format: []byte("{yyyy}{MM}{dd}-{n:6}"), Zone: "Asia/Tokyo"}
		if rapid.Bool().Draw(rt, "scrambled") {
			spec.Digits = 6
		}
		check(rt, nodes.nodes[0].Create(t.Context(), key, spec))
		for range 30 {
			n := nodes.nodes[rapid.IntRange(0, 1).Draw(rt, "node")]
			n.wall.Store(midnight + rapid.Int64Range(-1, 0).Draw(rt, "clock"))
			for _, text := range n.texts(rt, key, rapid.Int64Range(1, 8).Draw(rt, "count")) {
				if want := map[int64]string{midnight - 1: "20270228", midnight: "20270301"}[n.wall.Load()]; seen[text] || text[:8] != want {
					rt.Fatalf("%s on %s; repeat: %v", text, want, seen[text])
				}
				seen[text] = true
			}
			if rapid.IntRange(0, 9).Draw(rt, "restart") == 0 {
				n.stop()
				nodes.start()
			}
		}
		for _, n := range nodes.nodes {
			n.Settle()
		}
	})
}

func TestStartHoldsForTheFirstDateAndARefKeepsItsDate(t *testing.T) {
	n := newCluster(t).start()
	n.wall.Store(midnight - 1)
	check(t, n.Create(t.Context(), "k", segment.Spec{Start: 58, Step: 1, Strict: true, Format: []byte("{dd}/{n:2}"), Zone: "Asia/Tokyo"}))
	take := func(ref string) string {
		take := &segment.Take{Key: "k", Ref: ref}
		n.TakeAll(t.Context(), []*segment.Take{take})
		check(t, take.Err)
		return string(take.Drawn.Form.Append(nil, take.Drawn.Ranges[0].First))
	}
	got := []string{take("a")}
	n.wall.Store(midnight)
	if got = append(got, take("b"), take("a"), take("c")); !slices.Equal(got, []string{"28/58", "01/01", "28/58", "01/02"}) {
		t.Errorf("got %q", got)
	}
}

func TestScrambledDatesDifferAndDecode(t *testing.T) {
	n := newCluster(t).start()
	check(t, n.Create(t.Context(), "k", segment.Spec{Start: 1, Step: 10, Digits: 9, Format: []byte("O{dd}-{n}x")}))
	var numbers []string
	for day := range int64(2) {
		n.wall.Store(day * 86400)
		for i, text := range n.texts(t, "k", 3) {
			if counter, err := n.Decode(t.Context(), "k", text); err != nil || counter != int64(i+1) {
				t.Errorf("%s decodes to %d, %v", text, counter, err)
			}
			numbers = append(numbers, text[4:])
		}
	}
	if slices.Equal(numbers[:3], numbers[3:]) {
		t.Errorf("both dates gave %q", numbers[:3])
	}
	for _, text := range []string{"", "O01-x", "O01-12345678x", "P01-123456789x", "O01-123456789y", "O01-+23456789x"} {
		if counter, err := n.Decode(t.Context(), "k", text); err == nil {
			t.Errorf("%q decodes to %d", text, counter)
		}
	}
}
