package mirror

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"idmint/backends"
	"idmint/backends/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRepairsInAnyOrderEndAtTheHighestMarkAndTheLatestDefinition(t *testing.T) {
	s, round := storetest.Open(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		id, want := backends.KeyMarks.With(fmt.Sprint(round)), backends.Mark{}
		for range rapid.IntRange(1, 5).Draw(rt, "mirrors") {
			known := backends.Mark{ID: id, Token: 1, Value: rapid.Int64Range(0, 5).Draw(rt, "value"), Revision: rapid.Int64Range(0, 3).Draw(rt, "revision")}
			known.Definition, known.Listed = fmt.Sprint(known.Revision), known.Revision%2 == 0
			want.Value, want.Revision = max(want.Value, known.Value), max(want.Revision, known.Revision)
			if err := Raise(t.Context(), s, []backends.Mark{known}); err != nil {
				rt.Fatal(err)
			}
		}
		marks, err := s.Read(t.Context(), id)
		if err != nil {
			rt.Fatal(err)
		}
		got := marks[0]
		if got.Value != want.Value || got.Definition != fmt.Sprint(want.Revision) || got.Listed != (want.Revision%2 == 0) || got.Token == 1 {
			rt.Fatalf("got %+v, want value %d and revision %d under a new token", got, want.Value, want.Revision)
		}
	})
}

func TestAFailedFlushKeepsItsMarksButNotOverNewerOnes(t *testing.T) {
	var b *backlog
	var written []backends.Mark
	full := errors.New("the disk is full")
	b = newBacklog(func(_ context.Context, marks []backends.Mark) error {
		if written == nil {
			written = marks
			b.record([]backends.Mark{{ID: "key:a", Value: 2}})
			return full
		}
		written = marks
		return nil
	})
	b.record([]backends.Mark{{ID: "key:a", Value: 1}, {ID: "key:b", Value: 1}, {ID: "ref:r"}})
	if err := b.flush(t.Context()); !errors.Is(err, full) {
		t.Fatalf("got %v", err)
	}
	if err := b.flush(t.Context()); err != nil || !slices.Equal(written, []backends.Mark{{ID: "key:a", Value: 2}, {ID: "key:b", Value: 1}}) {
		t.Errorf("wrote %+v, %v", written, err)
	}
}

func TestTheMarginSkipsOnlyCountersAndNeverWraps(t *testing.T) {
	marks := withMargin([]backends.Mark{
		{ID: "key:a", Value: 1}, {ID: "period:1:a", Value: 1}, {ID: "key:high", Value: math.MaxInt64 - 1},
		{ID: "key:pool", Value: 1, Definition: backends.PoolDefinition}, {ID: "cursor:1", Value: 1},
	}, 10)
	for i, want := range []int64{11, 11, math.MaxInt64, 1, 1} {
		if marks[i].Value != want {
			t.Errorf("%s is %d, want %d", marks[i].ID, marks[i].Value, want)
		}
	}
}

func TestAFailingLocalMirrorIsTroubleUntilAFlushSucceeds(t *testing.T) {
	failure := errors.New("the disk is full")
	s := &Stores{local: newBacklog(func(context.Context, []backends.Mark) error { return failure })}
	s.Record(backends.Mark{ID: "key:a"})
	if s.Trouble() != nil || s.Flush(t.Context()) == nil || backends.KindOf(s.Trouble()) != backends.KindTryAgain {
		t.Errorf("after a failed flush the trouble is %v", s.Trouble())
	}
	failure = nil
	if s.Flush(t.Context()) != nil || s.Trouble() != nil {
		t.Errorf("after a good flush the trouble is %v", s.Trouble())
	}
}
