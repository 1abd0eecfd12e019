package history

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var origin = time.Now()

func draw(node string, call, finish time.Duration, numbers ...int64) Draw {
	return Draw{Node: node, Call: origin.Add(call), Return: origin.Add(finish), Numbers: numbers}
}

func failed(call time.Duration, count int64) Draw {
	return Draw{Node: "a", Call: origin.Add(call), Return: origin.Add(call + 1), Failed: count}
}

func recorded(promise Promise, draws ...Draw) *Series {
	series := New("test", promise)
	for _, d := range draws {
		series.Record(d)
	}
	return series
}

func TestCheckerVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		promise Promise
		draws   []Draw
		want    error
	}{
		"nothing":                     {Unique, []Draw{failed(0, 1)}, ErrEmpty},
		"unordered but unique":        {Unique, []Draw{draw("a", 0, 1, 9, 3, 4), draw("a", 2, 3, 1)}, nil},
		"a repeat inside a run":       {Unique, []Draw{draw("a", 0, 1, 1, 2, 3), draw("b", 0, 1, 2)}, ErrDuplicate},
		"a repeat in one draw":        {Rising, []Draw{draw("a", 0, 1, 1, 1)}, ErrDuplicate},
		"a repeated code":             {Unique, []Draw{{Texts: []string{"x", "y"}}, {Texts: []string{"y"}}}, ErrDuplicate},
		"nodes rise apart":            {Rising, []Draw{draw("a", 0, 1, 100), draw("b", 2, 3, 1), draw("a", 4, 5, 101)}, nil},
		"overlapping draws":           {Rising, []Draw{draw("a", 0, 3, 2), draw("a", 1, 4, 1)}, nil},
		"a node falls":                {Rising, []Draw{draw("a", 0, 1, 5), draw("a", 2, 3, 4)}, ErrOrder},
		"a draw falls":                {Rising, []Draw{draw("a", 0, 1, 5, 4)}, ErrOrder},
		"strict":                      {Strict, []Draw{draw("a", 0, 3, 2), draw("b", 1, 2, 1), draw("b", 4, 5, 3)}, nil},
		"strict falls across nodes":   {Strict, []Draw{draw("a", 0, 1, 2), draw("b", 2, 3, 1)}, ErrOrder},
		"strict starts late":          {Strict, []Draw{draw("a", 0, 1, 2)}, ErrMissing},
		"a lost reply leaves a gap":   {Strict, []Draw{draw("a", 0, 1, 1), failed(2, 2), draw("a", 4, 5, 4)}, nil},
		"a lost draw commits late":    {Strict, []Draw{failed(0, 1), draw("a", 2, 3, 1), draw("a", 4, 5, 3)}, nil},
		"a gap wider than the loss":   {Strict, []Draw{draw("a", 0, 1, 1), failed(2, 1), draw("a", 4, 5, 4)}, ErrMissing},
		"a gap before the loss":       {Strict, []Draw{draw("a", 0, 1, 2), failed(2, 1)}, ErrMissing},
		"one loss cannot explain two": {Strict, []Draw{failed(0, 1), draw("a", 2, 3, 2), draw("a", 4, 5, 4)}, ErrMissing},
		"a higher answer came first":  {Strict, []Draw{draw("a", 0, 9, 2), draw("b", 0, 1, 3), failed(2, 1)}, ErrMissing},
	} {
		if err := recorded(c.promise, c.draws...).Check(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestCheckerCountsAPool(t *testing.T) {
	pool := recorded(Unique, Draw{Texts: []string{"a", "b", "c"}}, failed(0, 2))
	for size, want := range map[int64]error{2: ErrDuplicate, 3: nil, 5: nil, 6: ErrMissing} {
		if err := pool.CheckDrained(size); !errors.Is(err, want) {
			t.Errorf("a pool of %d: got %v, want %v", size, err, want)
		}
	}
}

func TestCheckerCatchesAPlantedDuplicate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := make([]int64, rapid.IntRange(1, 500).Draw(t, "count"))
		var last int64
		for i := range numbers {
			last += rapid.SampledFrom([]int64{1, 1, 1, 2, 1000}).Draw(t, "stride")
			numbers[i] = last
		}
		series := New("test", Rising)
		for rest, now := numbers, time.Duration(0); len(rest) > 0; now += 2 {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			series.Record(draw(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "node"), now, now+1, rest[:size]...))
			rest = rest[size:]
		}
		if err := series.Check(); err != nil {
			t.Fatalf("before planting: %v", err)
		}
		series.Record(draw("c", 0, 1, rapid.SampledFrom(numbers).Draw(t, "planted")))
		if err := series.Check(); !errors.Is(err, ErrDuplicate) {
			t.Fatalf("after planting: %v", err)
		}
	})
}

func TestCheckerFindsOneDuplicateInAHundredMillion(t *testing.T) {
	const total, perDraw = 100_000_000, 1000
	series := New("test", Rising)
	numbers := make([]int64, perDraw)
	for next := int64(0); next < total; next += perDraw {
		for i := range numbers {
			numbers[i] = next + int64(i) + 1
		}
		series.Record(draw("a", time.Duration(next), time.Duration(next+1), numbers...))
	}
	if err := series.Check(); err != nil {
		t.Fatal(err)
	}
	series.Record(draw("b", 0, 1, 61_803_398))
	if err := series.Check(); !errors.Is(err, ErrDuplicate) {
		t.Fatalf("got %v, want a duplicate", err)
	}
}
