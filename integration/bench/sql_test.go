//go:build bench && linux

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	couponTable = `CREATE TABLE coupons (
		id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, code VARBINARY(64) NOT NULL, batch BIGINT NOT NULL,
		owner VARBINARY(255), ref VARBINARY(255), UNIQUE KEY (code), KEY (batch))`
	// storeRate is more than either side does in a second when each request waits for its own commit.
	storeRate = 30_000
)

// plainSQL is what people write without idmint: prepared statements that commit one by one.
type plainSQL struct {
	t    *testing.T
	db   *sql.DB
	name string
	pids []int
}

func newPlainSQL(t *testing.T, dsn string, pid int, schema string) plainSQL {
	db, err := sql.Open("mysql", dsn)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxIdleConns(connections)
	_, err = db.ExecContext(t.Context(), schema)
	check(t, err)
	var version string
	check(t, db.QueryRowContext(t.Context(), "SELECT VERSION()").Scan(&version))
	return plainSQL{t, db, "MySQL " + version, []int{pid}}
}

func (r rig) plainSQL(schema string) plainSQL {
	return newPlainSQL(r.t, r.newDatabase().DSN, r.mysql().Pid(), schema)
}

func (p plainSQL) prepare(query string) *sql.Stmt {
	statement, err := p.db.PrepareContext(p.t.Context(), query)
	check(p.t, err)
	p.t.Cleanup(func() { _ = statement.Close() })
	return statement
}

// insertCodes uses statements of a thousand rows, in the order given.
func (p plainSQL) insertCodes(codes []string) {
	for chunk := range slices.Chunk(codes, 1000) {
		_, err := p.db.ExecContext(p.t.Context(), "INSERT INTO coupons (batch, code) VALUES (1, '"+strings.Join(chunk, "'), (1, '")+"')")
		check(p.t, err)
	}
}

// errand gets the i-th ID of a round.
type errand func(ctx context.Context, i int) (id string, err error)

// running makes a contender of an errand that next provides, with a supply of count, before each round.
func (p plainSQL) running(next func(count int) errand) contender {
	return contender{p.name, p.pids, func(window time.Duration) round {
		count := supply(storeRate, window)
		return runErrands(p.t, p.pids, window, count, next(count))
	}}
}

func runErrands(t *testing.T, pids []int, window time.Duration, count int, run errand) round {
	latencies, prints := make([]time.Duration, count), make([]uint64, count)
	var begun atomic.Int64
	cost := meter(t, pids, func() {
		start := time.Now()
		group, ctx := errgroup.WithContext(t.Context())
		for range connections {
			group.Go(func() error {
				for sent := time.Now(); sent.Sub(start) < window; sent = time.Now() {
					i := int(begun.Add(1) - 1)
					if i >= count {
						break
					}
					id, err := run(ctx, i)
					if err != nil {
						return err
					}
					latencies[i], prints[i] = time.Since(sent), fingerprint("", id)
				}
				return nil
			})
		}
		check(t, group.Wait())
	})
	done := min(int(begun.Load()), count)
	return round{cost, done, latencies[:done], prints[:done]}
}

func changedOneRow(result sql.Result, err error) error {
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); changed != 1 {
		return fmt.Errorf("%d rows changed where one should (%v)", changed, err) //nolint:errorlint // err may be nil
	}
	return nil
}

// serial returns a function that names something new on every call.
func serial(prefix string) func() string {
	var last atomic.Int64
	return func() string { return numbered(prefix, int(last.Add(1))) }
}
