package segment_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/segment"
	"idmint/backends/store/storetest"
)

// model is what must hold of one key, whatever its nodes go through.
type model struct {
	key    string
	lane   backends.Lane
	nodes  *cluster
	issued map[int64]bool
	last   map[*node]int64
	floor  int64
	limit  int64
}

func (m *model) start() {
	m.nodes.start(func(o *segment.Options) { o.Lane, o.MaxKeys = m.lane, 2 })
}

func (m *model) pick(t *rapid.T) *node {
	return m.nodes.nodes[rapid.IntRange(0, len(m.nodes.nodes)-1).Draw(t, "node")]
}

func (m *model) draw(t *rapid.T) {
	n := m.pick(t)
	want := segment.Want{Units: rapid.IntRange(1, 5).Draw(t, "units"), Size: rapid.Int64Range(1, 12).Draw(t, "size"), Integers: rapid.Bool().Draw(t, "integers")}
	drawn, err := n.draw(m.key, want)
	if err != nil {
		if !n.loseAnswers.Load() && m.limit == math.MaxInt64 && (!want.Integers || m.lane.Whole() || want.Size <= m.lane.Block) {
			t.Fatalf("refused for no reason: %v", err)
		}
		return
	}
	var count int64
	for _, r := range drawn.Ranges {
		if want.Integers && want.Size > 1 && r.Len() != want.Size {
			t.Fatalf("%v is not %d consecutive IDs", r, want.Size)
		}
		for id := r.First; id <= r.Last; id++ {
			if m.issued[id] || id <= m.last[n] || id <= m.floor || id > m.limit || id/m.lane.Block%m.lane.Count != m.lane.Index {
				t.Fatalf("issued %d: repeat %v, node's last %d, floor %d, limit %d", id, m.issued[id], m.last[n], m.floor, m.limit)
			}
			m.issued[id], m.last[n] = true, id
			count++
		}
	}
	if drawn.Units < 1 || count != int64(drawn.Units)*want.Size {
		t.Fatalf("%d IDs for %d units of %d", count, drawn.Units, want.Size)
	}
}

// healthy returns a node whose changes will be confirmed, so that the model knows whether they happened.
func (m *model) healthy(t *rapid.T) *node {
	n := m.pick(t)
	n.Settle()
	n.loseAnswers.Store(false)
	return n
}

func TestNoIDIsIssuedTwiceOrOutOfOrderOrOutOfBounds(t *testing.T) {
	s, ctx, keys := storetest.Open(t), context.Background(), 0
	rapid.Check(t, func(t *rapid.T) {
		keys++
		lane := rapid.SampledFrom([]backends.Lane{wholeLane, {Index: 1, Count: 3, Block: 1}, {Index: 0, Count: 2, Block: 10}}).Draw(t, "lane")
		m := &model{key: fmt.Sprint(keys), lane: lane, nodes: &cluster{store: s}, issued: map[int64]bool{}, last: map[*node]int64{}, limit: math.MaxInt64}
		m.start()
		m.start()
		check(t, m.nodes.nodes[0].Create(ctx, m.key, segment.Spec{Start: 1, Step: rapid.Int64Range(1, 50).Draw(t, "step")}))
		t.Repeat(map[string]func(*rapid.T){
			"draw": m.draw, "draw again": m.draw, "draw more": m.draw,
			"stop":         func(t *rapid.T) { m.pick(t).stop(); m.start() },
			"crash":        func(t *rapid.T) { m.pick(t).crash(); m.start() },
			"lose answers": func(t *rapid.T) { n := m.pick(t); n.Settle(); n.loseAnswers.Store(!n.loseAnswers.Load()) },
			"evict":        func(t *rapid.T) { n := m.healthy(t); n.incr(t, "x"); n.incr(t, "y") },
			"age":          func(t *rapid.T) { n := m.pick(t); n.uptime.Add(int64(3 * horizon)); n.Sweep(ctx) },
			"set": func(t *rapid.T) {
				if n := rapid.Int64Range(0, 2000).Draw(t, "n"); m.healthy(t).Set(ctx, m.key, n) == nil {
					m.floor = max(m.floor, n)
				}
			},
			"mode": func(t *rapid.T) {
				check(t, m.healthy(t).Alter(ctx, m.key, segment.Alteration{Strict: new(rapid.Bool().Draw(t, "strict"))}))
			},
			"max": func(t *rapid.T) {
				limit := rapid.SampledFrom([]int64{50, 300, 3000, math.MaxInt64}).Draw(t, "limit")
				if m.healthy(t).Alter(ctx, m.key, segment.Alteration{Max: &limit}) == nil {
					m.limit = limit
				}
			},
			"drop": func(t *rapid.T) {
				n := m.healthy(t)
				check(t, n.Drop(ctx, m.key))
				check(t, n.Create(ctx, m.key, segment.Spec{Start: 1, Step: 7}))
				m.limit = math.MaxInt64
			},
		})
		for _, n := range m.nodes.nodes {
			n.Settle()
		}
	})
}

func TestALoneNodeThatNeverCrashesLeavesNoGap(t *testing.T) {
	s, ctx, keys := storetest.Open(t), context.Background(), 0
	rapid.Check(t, func(t *rapid.T) {
		keys++
		key, nodes, last := fmt.Sprint(keys), &cluster{store: s}, int64(0)
		n := nodes.start()
		check(t, n.Create(ctx, key, segment.Spec{Start: 1, Step: rapid.Int64Range(1, 50).Draw(t, "step")}))
		t.Repeat(map[string]func(*rapid.T){
			"draw": func(t *rapid.T) {
				size := rapid.Int64Range(1, 80).Draw(t, "size")
				drawn, err := n.draw(key, segment.Want{Units: 1, Size: size, Integers: true})
				check(t, err)
				if last += size; drawn.Ranges[0].Last != last {
					t.Fatalf("got %v, want it to end at %d", drawn.Ranges, last)
				}
				n.Settle()
			},
			"restart": func(*rapid.T) { n.stop(); n = nodes.start() },
			"set": func(t *rapid.T) {
				last += rapid.Int64Range(0, 80).Draw(t, "skip")
				check(t, n.Set(ctx, key, last))
			},
			"mode": func(t *rapid.T) {
				check(t, n.Alter(ctx, key, segment.Alteration{Strict: new(rapid.Bool().Draw(t, "strict"))}))
			},
		})
		n.stop()
	})
}
