package store_test

import (
	"context"
	"errors"
	"testing"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
)

var errMirror = errors.New("the mirror is full")

type brokenMirror struct{ store.Unguarded }

func (brokenMirror) Mirrored(context.Context) error { return errMirror }

func TestAFailingMirrorFailsOnlyTheEditsThatNeedIt(t *testing.T) {
	var got int64
	errs := storetest.Open(t).Guarded(brokenMirror{}).EditAll(t.Context(), []backends.Edit{
		increment("key:strict", &got),
		{IDs: []backends.MarkID{"key:leased"}, Apply: func(marks []backends.Mark) error {
			marks[0].Save(backends.MirrorBeforeUse)
			return nil
		}},
	})
	if errs[0] != nil || !errors.Is(errs[1], errMirror) {
		t.Errorf("got %v", errs)
	}
}

func TestNothingIsSpentForACallerThatLeftBeforeTheCommit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		ctx, leave := context.WithCancel(t.Context())
		left := make(chan struct{})
		var got int64
		edit := increment("key:k", &got)
		err := s.Edit(ctx, backends.Edit{IDs: edit.IDs, Apply: func(marks []backends.Mark) error {
			leave()
			<-left
			return edit.Apply(marks)
		}})
		close(left)
		check(t, s.Edit(t.Context(), edit))
		if err == nil || got != 1 {
			t.Errorf("the next caller got %d after the first got %v", got, err)
		}
	})
}
