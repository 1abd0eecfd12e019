package store_test

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"idmint/backends"
	"idmint/backends/store"
	"idmint/backends/store/storetest"
	"idmint/testenv"
)

func openMySQL(t *testing.T, dsn string, options store.Options) *store.Store {
	t.Helper()
	s, err := store.OpenMySQL(dsn, options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestACommitWhoseAnswerWasLostIsAnErrorAndIsNotRepeated(t *testing.T) {
	db := testenv.MySQL(t)
	direct := storetest.MySQL(t, db.DSN)
	proxy := testenv.Intercept(t, db.Addr, &testenv.Interception{
		Request: regexp.MustCompile(`\x03COMMIT$`), BeforeReply: func() bool { return false },
	})
	var got int64
	err := openMySQL(t, db.DSNVia(proxy), store.Options{}).Edit(t.Context(), increment("key:a", &got))
	if backends.KindOf(err) != backends.KindTryAgain {
		t.Errorf("got %v", err)
	}
	if mark := read(t, direct, "key:a").Value; mark != 1 {
		t.Errorf("the mark is %d after one commit", mark)
	}
}

func TestAConnectionLostBeforeCommitCostsNothing(t *testing.T) {
	db := testenv.MySQL(t)
	storetest.MySQL(t, db.DSN)
	proxy := testenv.Intercept(t, db.Addr, &testenv.Interception{
		Request: regexp.MustCompile(`INSERT INTO idmint_marks`), BeforeReply: func() bool { return false },
	})
	var got int64
	check(t, openMySQL(t, db.DSNVia(proxy), store.Options{}).Edit(t.Context(), increment("key:a", &got)))
	if got != 1 {
		t.Errorf("got %d", got)
	}
}

func TestALockedRowFailsOnlyItsOwnKey(t *testing.T) {
	db := testenv.MySQL(t)
	s := storetest.MySQL(t, db.DSN)
	var locked, free int64
	check(t, s.Edit(t.Context(), increment("key:locked", &locked)))
	holder, err := db.DB().BeginTx(t.Context(), nil)
	check(t, err)
	defer holder.Rollback() //nolint:errcheck // it changes nothing that matters
	_, err = holder.ExecContext(t.Context(), "UPDATE idmint_marks SET token = 1 WHERE name = 'key:locked'")
	check(t, err)

	errs := s.EditAll(t.Context(), []backends.Edit{increment("key:locked", &locked), increment("key:free", &free)})
	if backends.KindOf(errs[0]) != backends.KindTryAgain || errs[1] != nil || free != 1 {
		t.Errorf("errors %v, free key at %d", errs, free)
	}
}

func TestManyLockedRowsLeaveConnectionsForTheHeartbeat(t *testing.T) {
	db := testenv.MySQL(t)
	s, edits := storetest.MySQL(t, db.DSN), make([]backends.Edit, 2*store.PoolSize)
	for i := range edits {
		edits[i] = increment(backends.KeyMarks.With(strconv.Itoa(i)), new(int64))
	}
	check(t, errors.Join(s.EditAll(t.Context(), edits)...))
	holder, err := db.DB().BeginTx(t.Context(), nil)
	check(t, err)
	defer holder.Rollback() //nolint:errcheck // it changes nothing that matters
	_, err = holder.ExecContext(t.Context(), "UPDATE idmint_marks SET token = 1")
	check(t, err)

	var refused atomic.Bool
	go func() { s.EditAll(t.Context(), edits); refused.Store(true) }()
	testenv.Eventually(t, "the edits to be refused", func() bool {
		var waiting int
		check(t, holder.QueryRowContext(t.Context(),
			"SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%FOR UPDATE'").Scan(&waiting))
		if waiting >= store.PoolSize {
			t.Fatalf("all %d connections wait for a lock", waiting)
		}
		return refused.Load()
	})
}

func TestReadsFollowWritesToAnotherServer(t *testing.T) {
	old, promoted := testenv.StartMySQL(t).NewDatabase(t), testenv.StartMySQL(t).NewDatabase(t)
	storetest.MySQL(t, old.DSN)
	storetest.MySQL(t, promoted.DSN)
	var primary atomic.Pointer[testenv.Database]
	primary.Store(old)
	mysql.RegisterDialContext("failover", func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", primary.Load().Addr)
	})
	for _, db := range []*testenv.Database{old, promoted} {
		for _, statement := range []string{"CREATE DATABASE moved", "CREATE TABLE moved.idmint_marks LIKE idmint_marks", "INSERT INTO moved.idmint_marks SELECT * FROM idmint_marks"} {
			_, err := db.DB().ExecContext(t.Context(), statement)
			check(t, err)
		}
	}
	s := openMySQL(t, "root@failover(primary)/moved", store.Options{})
	read(t, s, "key:a") // leaves a healthy connection to the old server in the pool
	primary.Store(promoted)
	check(t, s.Edit(t.Context(), increment("key:a", new(int64))))
	if mark := read(t, s, "key:a").Value; mark != 1 || s.ServerChanges() != 1 {
		t.Errorf("read %d after %d changes of server", mark, s.ServerChanges())
	}
}

func TestTheSessionOverridesTheDSN(t *testing.T) {
	db := testenv.MySQL(t)
	s := storetest.MySQL(t, db.DSN+"?sql_mode=%27%27&wait_timeout=28800&innodb_lock_wait_timeout=500&autocommit=1&sql_select_limit=1&clientFoundRows=false")
	var session string
	check(t, s.Update(t.Context(), func(tx *store.Tx) error {
		if matched, err := tx.Exec("UPDATE idmint_format SET id = id"); err != nil || matched != 1 {
			t.Errorf("an UPDATE that changes nothing matched %d rows, %v", matched, err)
		}
		return tx.Query("SHOW SESSION VARIABLES WHERE Variable_name IN "+
			"('sql_mode', 'wait_timeout', 'innodb_lock_wait_timeout', 'autocommit', 'tx_isolation', 'transaction_isolation')",
			func(rows *sql.Rows) error {
				var name, value string
				err := rows.Scan(&name, &value)
				session += name + "=" + value + " "
				return err
			})
	}))
	for _, want := range []string{"STRICT_ALL_TABLES", " wait_timeout=5 ", "lock_wait_timeout=1 ", "autocommit=OFF", "isolation=READ-COMMITTED"} {
		if !strings.Contains(session, want) {
			t.Errorf("%q lacks %q", session, want)
		}
	}
}

func TestALossyServerIsRefusedUnlessAllowed(t *testing.T) {
	db := testenv.StartMySQL(t, "--innodb-flush-log-at-trx-commit=2").NewDatabase(t)
	if _, err := openMySQL(t, db.DSN, store.Options{}).Describe(t.Context()); !errors.Is(err, store.ErrLossy) {
		t.Errorf("got %v", err)
	}
	_, err := openMySQL(t, db.DSN, store.Options{AllowLossy: true}).Describe(t.Context())
	check(t, err)
}

func TestNodesThatCreateAStoreAtOnceAgreeOnItsIdentity(t *testing.T) {
	for range 5 {
		dsn := testenv.MySQL(t).DSN
		var ids [4]string
		var starts sync.WaitGroup
		for i := range ids {
			starts.Go(func() {
				found, err := openMySQL(t, dsn, store.Options{}).Create(t.Context(), store.NewIdentity(backends.Lane{Count: 1, Block: 1}), store.RoleServing)
				if ids[i] = found.ID; err != nil {
					t.Error(err)
				}
			})
		}
		starts.Wait()
		if ids[0] == "" || ids != [4]string{ids[0], ids[0], ids[0], ids[0]} {
			t.Errorf("identities %q", ids)
		}
	}
}

func TestABadDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for _, dsn := range []string{"user:hunter2@host/db?timeout=hunter2", "user:hunter2", "user:x@hunter2/db", "user:hunter2@tcp(127.0.0.1:1)/"} {
		if _, err := store.OpenMySQL(dsn, store.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}
