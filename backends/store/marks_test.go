package store_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
)

func TestNamesAreComparedByteForByte(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		names := []string{"", "a", "A", "a ", "a\x00", "\xff", "\xff\xff", "'; DROP TABLE idmint_marks; --", `\`, "1", "01", "é", "?"}
		for _, name := range names {
			var got int64
			check(t, s.Edit(t.Context(), increment(backends.KeyMarks.With(name), &got)))
			if got != 1 {
				t.Errorf("%q shares a row with another name", name)
			}
		}
		listed, err := s.List(t.Context(), backends.KeyMarks)
		check(t, err)
		slices.Sort(names)
		if !slices.EqualFunc(listed, names, func(m backends.Mark, name string) bool { return m.ID == backends.KeyMarks.With(name) }) {
			t.Errorf("listed %q", backends.IDs(listed))
		}
	})
}

func TestConcurrentEditsOnSeveralHandlesEachCountOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		const handles, clients, draws, keys = 3, 16, 30, 3
		var seen sync.Map
		var running sync.WaitGroup
		stores := []*store.Store{open(), open(), open()}
		for i := range handles * clients {
			running.Go(func() {
				for draw := range draws {
					id, got := backends.KeyMarks.With(fmt.Sprint((i+draw)%keys)), int64(0)
					if err := stores[i%handles].Edit(t.Context(), increment(id, &got)); err != nil {
						t.Error(err)
					} else if _, repeated := seen.LoadOrStore(fmt.Sprint(id, " ", got), true); repeated {
						t.Errorf("%s gave %d twice", id, got)
					}
				}
			})
		}
		running.Wait()
		if got := read(t, stores[0], "key:0").Value; got != handles*clients*draws/keys {
			t.Errorf("the mark is %d", got)
		}
	})
}

func TestEditsThatWaitTogetherShareACommitInOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		got, edits := make([]int64, 1000), make([]backends.Edit, 1000)
		for i := range edits {
			edits[i] = increment(backends.KeyMarks.With(fmt.Sprint(i%2)), &got[i])
		}
		before := s.Health().Commits
		check(t, errors.Join(s.EditAll(t.Context(), edits)...))
		if commits := s.Health().Commits - before; commits != 1 {
			t.Errorf("%d commits", commits)
		}
		for i, value := range got {
			if value != int64(i/2+1) {
				t.Fatalf("edit %d got %d", i, value)
			}
		}
	})
}

func TestARefusedEditLeavesNothingAndSparesItsGroup(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s, refusal := open(), errors.New("no")
		var first, last int64
		errs := s.EditAll(t.Context(), []backends.Edit{
			increment("key:a", &first),
			{IDs: []backends.MarkID{"key:a", "key:b"}, Apply: func(marks []backends.Mark) error {
				marks[0].Value = 100
				marks[0].Save(backends.MirrorSoon)
				marks[1].Save(backends.MirrorSoon)
				return refusal
			}},
			increment("key:a", &last),
		})
		if !slices.Equal(errs, []error{nil, refusal, nil}) || last != 2 {
			t.Errorf("errors %v, last %d", errs, last)
		}
		if b := read(t, s, "key:b"); b.Exists() {
			t.Error("the refused edit made a row")
		}
	})
}

func TestEveryWriteGivesANewTokenEvenIfNothingElseChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s, tokens := open(), map[int64]bool{0: true}
		for range 5 {
			check(t, s.Edit(t.Context(), backends.Edit{IDs: []backends.MarkID{"key:a"}, Apply: func(marks []backends.Mark) error {
				marks[0].Save(backends.MirrorSoon)
				return nil
			}}))
			token := read(t, s, "key:a").Token
			if tokens[token] {
				t.Fatalf("token %d again", token)
			}
			tokens[token] = true
		}
	})
}

func TestManyLongNamesAreCutIntoStatementsAndPages(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		ids := make([]backends.MarkID, 2*store.PageLen+7)
		for i := range ids {
			ids[i] = backends.KeyMarks.With(fmt.Sprintf("%s%05d", strings.Repeat("'", 250), i))
		}
		check(t, s.UpdateBulk(t.Context(), func(tx *store.Tx) error {
			marks, err := tx.Lock(ids...)
			for _, mark := range marks {
				mark.Listed = true
				mark.Save(backends.MirrorSoon)
			}
			return err
		}))
		listed, err := s.List(t.Context(), backends.KeyMarks)
		check(t, err)
		var scanned []backends.Mark
		for cursor := uint64(0); ; {
			page, next, err := s.Keys(t.Context(), cursor, 1000)
			check(t, err)
			if scanned, cursor = append(scanned, page...), next; next == 0 {
				break
			}
		}
		count, err := s.CountKeys(t.Context())
		check(t, err)
		if !slices.Equal(backends.IDs(listed), ids) || !slices.Equal(backends.IDs(scanned), ids) || count != int64(len(ids)) {
			t.Errorf("of %d keys: listed %d, scanned %d, counted %d", len(ids), len(listed), len(scanned), count)
		}
	})
}

func TestKeysListedInTheSameMicrosecondAreAllScanned(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		for _, id := range []backends.MarkID{"key:a", "key:b", "key:c"} {
			check(t, s.Edit(t.Context(), increment(id, new(int64))))
		}
		check(t, s.Update(t.Context(), func(tx *store.Tx) error {
			_, err := tx.Exec("UPDATE idmint_marks SET listed = 1 WHERE listed > 0")
			return err
		}))
		page, _, err := s.Keys(t.Context(), 0, 1)
		if err != nil || len(page) != 3 {
			t.Errorf("got %d keys, %v", len(page), err)
		}
	})
}

func TestCallersShareCommitsOnOneCore(t *testing.T) {
	const callers, draws = 1000, 5
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := storetest.Open(t)
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			for range draws {
				if err := s.Edit(t.Context(), increment(backends.KeyMarks.With(fmt.Sprint(i)), new(int64))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	if commits := s.Health().Commits; commits > callers*draws/20 {
		t.Errorf("%d commits for %d edits", commits, callers*draws)
	}
}
