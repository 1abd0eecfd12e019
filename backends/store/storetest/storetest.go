// Package storetest opens real stores for tests.
package storetest

import (
	"path/filepath"
	"testing"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/testenv"
)

// Open returns a new, ready store on SQLite.
func Open(t testing.TB) *store.Store { return SQLite(t)() }

// Each runs test on SQLite and on MySQL. Every call of open gives another handle on one database.
func Each(t *testing.T, test func(t *testing.T, open func() *store.Store)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("mysql", func(t *testing.T) {
		dsn := testenv.MySQL(t).DSN
		test(t, func() *store.Store { return MySQL(t, dsn) })
	})
}

// SQLite returns a function that gives handles on one new SQLite store.
func SQLite(t testing.TB) (open func() *store.Store) {
	t.Helper()
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "idmint.db"), store.Options{})
	ready(t, s, err)
	return func() *store.Store { return s.Guarded(store.Unguarded{}) }
}

// MySQL returns a ready store in the database that dsn names.
func MySQL(t testing.TB, dsn string) *store.Store {
	t.Helper()
	s, err := store.OpenMySQL(dsn, store.Options{})
	ready(t, s, err)
	return s
}

func ready(t testing.TB, s *store.Store, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if _, err := s.Create(t.Context(), store.NewIdentity(backends.Lane{Count: 1, Block: 1}), store.RoleServing); err != nil {
		t.Fatal(err)
	}
}
