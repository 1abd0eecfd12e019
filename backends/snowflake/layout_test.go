package snowflake

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
)

func TestPublishedIDsDecode(t *testing.T) {
	for _, vector := range []struct {
		layout Layout
		id     int64
		want   Parts
	}{
		{presets["twitter"], 1307025659294674945, Parts{time.UnixMilli(1600454175195), 10<<5 | 7, 1}},
		{presets["discord"], 175928847299117063, Parts{time.UnixMilli(1462015105796), 32, 7}},
		{Layout{Bits: Bits{29, 21, 13}, TickMS: 1000, EpochMS: 1474300800000}, 180363646902239241,
			Parts{time.Date(2017, 1, 19, 4, 15, 46, 0, time.UTC).Local(), 4, 9}},
		{presets["sonyflake"], 3<<24 | 2<<16 | 1, Parts{time.UnixMilli(1409529600030), 1, 2}},
	} {
		if got, err := vector.layout.Decode(vector.id); err != nil || got != vector.want {
			t.Errorf("%d is %+v, %v; want %+v", vector.id, got, err, vector.want)
		}
	}
	_, err := presets["js53"].Decode(1 << 53)
	expectError(t, err, backends.KindOther, "too large")
	_, err = presets["twitter"].Decode(-1)
	expectError(t, err, backends.KindOther, "negative")
}

func TestEveryLayoutDecodesWhatItEncodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bits := Bits{Time: rapid.Int64Range(1, 62).Draw(t, "time")}
		bits.Sequence = rapid.Int64Range(1, idBits-bits.Time).Draw(t, "sequence")
		bits.Worker = rapid.Int64Range(0, idBits-bits.Time-bits.Sequence).Draw(t, "worker")
		preset := rapid.SampledFrom([]string{"twitter", "sonyflake"}).Draw(t, "preset")
		d, err := Spec{Preset: preset, Bits: &bits, TickMS: new(rapid.Int64Range(1, maxTickMS).Draw(t, "tick_ms"))}.define()
		if err != nil {
			t.Fatal(err)
		}
		at := position{
			rapid.Int64Range(0, d.ticks()-1).Draw(t, "tick"),
			rapid.Int64Range(0, d.highestWorker()).Draw(t, "id"),
			rapid.Int64Range(0, d.sequences()-1).Draw(t, "number"),
		}
		parts, err := d.Decode(d.run(at, 1).First)
		if err != nil || parts != (Parts{d.startOf(at.tick), at.worker, at.sequence}) || d.Ends().UTC().Year() > 9999 {
			t.Fatalf("%+v came back as %+v, %v; ends %v", at, parts, err, d.Ends())
		}
	})
}

func TestALaneGetsJustItsOwnWorkers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lane := backends.Lane{Count: rapid.Int64Range(1, 20).Draw(t, "lanes")}
		lane.Index = rapid.Int64Range(0, lane.Count-1).Draw(t, "lane")
		d := Definition{FirstWorker: rapid.Int64Range(0, 50).Draw(t, "first")}
		d.LastWorker = rapid.Int64Range(d.FirstWorker, 60).Draw(t, "last")
		set, found := d.workersIn(lane), int64(0)
		for id := d.FirstWorker; id <= d.LastWorker; id++ {
			if id%lane.Count == lane.Index {
				if id != set.first+found*set.step {
					t.Fatalf("%+v lacks %d", set, id)
				}
				found++
			}
		}
		if found != set.count {
			t.Fatalf("%+v should have %d", set, found)
		}
	})
}

func TestBadDefinitionsAreRefusedAndNothingIsStored(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	p := start(t, s, m, func(o *Options) { o.Lane = backends.Lane{Index: 1, Count: 4, Block: 1} })
	for _, bad := range []struct {
		spec   Spec
		reason string
	}{
		{Spec{Preset: "instagram"}, "unknown LAYOUT"},
		{Spec{Preset: "baidu"}, "ran out at 2024-11-20"},
		{Spec{Bits: &Bits{42, 10, 12}}, "do not fit"},
		{Spec{Bits: &Bits{math.MaxInt64, math.MaxInt64, 4}}, "do not fit"},
		{Spec{Bits: &Bits{41, -1, 12}}, "at least"},
		{Spec{Bits: &Bits{30, 10, 12}}, "spent"},
		{Spec{TickMS: new(int64(0))}, "TICK"},
		{Spec{TickMS: new(int64(math.MaxInt64))}, "TICK"},
		{Spec{LeadMS: new(int64(-1))}, "LEAD"},
		{Spec{EpochMS: new(int64(-1))}, "EPOCH"},
		{Spec{EpochMS: new(int64(math.MaxInt64))}, "EPOCH"},
		{Spec{EpochMS: new(m.wall().UnixMilli() + 1)}, "in the future"},
		{Spec{Workers: &backends.Range{Last: 1024}}, "do not fit"},
		{Spec{Workers: &backends.Range{First: -1, Last: 5}}, "do not fit"},
		{Spec{Workers: &backends.Range{First: 6, Last: 5}}, "do not fit"},
		{Spec{Preset: "js53", Workers: &backends.Range{Last: 64}}, "do not fit"},
		{Spec{Workers: &backends.Range{First: 2, Last: 4}}, "lane 1/4"},
	} {
		expectError(t, p.Create(t.Context(), "g", bad.spec), backends.KindOther, bad.reason)
	}
	for _, name := range []string{"", "007", "-1", strings.Repeat("g", 256)} {
		expectError(t, p.Create(t.Context(), name, Spec{}), backends.KindOther, "name")
	}
	if marks := marksUnder(t, s, backends.GeneratorMarks); len(marks) > 0 {
		t.Errorf("stored %+v", marks)
	}
	for _, bad := range []backends.Range{{First: 1000, Last: 1024}, {First: 2, Last: 4}} {
		if _, err := New(Options{Lane: p.Lane, Workers: &bad}); err == nil {
			t.Errorf("accepted %v for the default generator", bad)
		}
	}
}

func TestADefinitionNeverChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		m := stoppedMachine()
		first, second := start(t, open(), m), start(t, open(), m, workers(3, 4))
		_, err := second.Find(t.Context(), []byte("g"))
		expectError(t, err, backends.KindOther, "SNOWFLAKE.CREATE")
		first.create("g", Spec{Preset: "js53"})
		expectError(t, second.Create(t.Context(), "g", Spec{}), backends.KindOther, "another definition")
		if layout, err := second.Layout(t.Context(), []byte("g")); err != nil || layout != presets["js53"] {
			t.Fatalf("the other node sees %+v, %v", layout, err)
		}
		second.create("g", Spec{Preset: "JS53", TickMS: new(int64(10))})
		second.create(DefaultName, Spec{Preset: "twitter"})
		expectError(t, second.Create(t.Context(), DefaultName, Spec{Preset: "discord"}), backends.KindOther, "another definition")
	})
}

func TestALayoutIsWarnedOfAndThenSpent(t *testing.T) {
	s, m := storetest.Open(t), stoppedMachine()
	p := start(t, s, m)
	g := p.create("brief", Spec{Bits: &Bits{11, 10, 12}, EpochMS: new(m.wall().UnixMilli())})
	m.pass(2047 * time.Millisecond)
	ids, err := tryDraw(g, 10_000)
	expectError(t, err, backends.KindOther, "spent")
	if len(ids) == 0 || decode(t, g, ids[len(ids)-1]).Sequence != 4095 {
		t.Fatalf("the last tick gave %d IDs", len(ids))
	}
	m.pass(time.Hour)
	expectRefusal(t, g, backends.KindOther, "spent")

	restarted := start(t, s, m)
	restarted.keep()
	restarted.keep()
	restarted.expectLog("ends within a year")
	if info := restarted.Stats().Generators[0]; info.Name != "brief" || info.Ends() != g.definition.Ends() {
		t.Errorf("the stats show %+v", info)
	}
}

func TestTheWarningComesAYearAhead(t *testing.T) {
	m := stoppedMachine()
	p := start(t, storetest.Open(t), m)
	m.pass(presets["twitter"].Ends().Sub(m.wall()) - warningNotice - time.Hour)
	p.keep()
	m.pass(2 * time.Hour)
	if p.logs.FilterMessageSnippet("ends within a year").Len() > 0 {
		t.Error("warned too early")
	}
	p.keep()
	p.expectLog("ends within a year")
}
