package store_test

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/testenv"
)

type withServers struct{ *testing.M }

func (m withServers) Run() int { return testenv.Main(m.M) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(withServers{m}, goleak.Cleanup(os.Exit)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// increment adds one to a mark, and puts the new value in got.
func increment(id backends.MarkID, got *int64) backends.Edit {
	return backends.Edit{IDs: []backends.MarkID{id}, Apply: func(marks []backends.Mark) error {
		marks[0].Value++
		marks[0].Listed = true
		marks[0].Save(backends.MirrorSoon)
		*got = marks[0].Value
		return nil
	}}
}

func read(t testing.TB, s *store.Store, id backends.MarkID) backends.Mark {
	t.Helper()
	marks, err := s.Read(t.Context(), id)
	check(t, err)
	return marks[0]
}
