package store_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

const laterTable = "CREATE TABLE IF NOT EXISTS idmint_later (id BIGINT NOT NULL, PRIMARY KEY (id))"

func migrate(t *testing.T, s *store.Store) error {
	found, err := s.Describe(t.Context())
	if err != nil {
		return err
	}
	return s.Migrate(t.Context(), found)
}

func execute(t *testing.T, s *store.Store, statement string) error {
	return s.Update(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec(statement)
		return err
	})
}

func TestNodesMigrateAtOnceAndAnOlderOneGoesOn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		nodes := []*store.Store{open(), open(), open()}
		downgrade := store.AddMigration(t, laterTable, 1)
		var upgrades sync.WaitGroup
		for _, s := range nodes {
			upgrades.Go(func() {
				if err := migrate(t, s); err != nil {
					t.Error(err)
				}
			})
		}
		upgrades.Wait()
		check(t, execute(t, nodes[0], "INSERT INTO idmint_later (id) VALUES (1)"))
		downgrade()
		check(t, migrate(t, nodes[0]))
	})
}

func TestASchemaMarkedAsTooNewIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, open func() *store.Store) {
		s := open()
		downgrade := store.AddMigration(t, laterTable, 1000)
		check(t, migrate(t, s))
		downgrade()
		if err := migrate(t, s); !errors.Is(err, store.ErrTooNew) {
			t.Errorf("got %v", err)
		}
	})
}

func TestHalfAStoreDoesNotPassForAnEmptyOne(t *testing.T) {
	for _, damage := range []string{"DELETE FROM idmint_marks", "DROP TABLE idmint_marks", "DELETE FROM idmint_format", "DROP TABLE idmint_format"} {
		storetest.Each(t, func(t *testing.T, open func() *store.Store) {
			s := open()
			check(t, execute(t, s, damage))
			if found, err := s.Describe(t.Context()); backends.KindOf(err) != backends.KindTryAgain {
				t.Errorf("after %s: %+v, %v", damage, found, err)
			}
		})
	}
}

func TestADumpRestoresTheMarksLast(t *testing.T) {
	names := store.TableNames()
	if last := slices.Max(names); last != "idmint_marks" {
		t.Errorf("%s sorts last", last)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "idmint_") {
			t.Errorf("%s lacks the prefix", name)
		}
	}
}

func TestLookingAtAnEmptyDatabaseIsNoFailure(t *testing.T) {
	s := openMySQL(t, testenv.MySQL(t).DSN, store.Options{})
	found, err := s.Describe(t.Context())
	if err != nil || found.Role != store.RoleNone || s.Health().Failures != 0 {
		t.Errorf("%+v, %v, %+v", found, err, s.Health())
	}
}
