package takeover

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"idmint/glob"
)

// Schema describes the table of an ID server that leases segments from MySQL.
type Schema struct {
	Table      string
	key        string // the column that names a counter
	stride     string // expressions for delta and remainder
	ahead      int64  // by how much max_id exceeds the last ID leased
	alsoUpdate string
}

// The tables that can be taken over.
var (
	// Leaf stores the first ID that it has not leased.
	Leaf = Schema{Table: "leaf_alloc", key: "biz_tag", stride: "1, 0", ahead: 1}
	// TinyID stores the last ID leased. It leases by compare-and-set on the version, and
	// each of its databases issues the IDs with one remainder.
	TinyID = Schema{Table: "tiny_id_info", key: "biz_type", stride: "delta, remainder", alsoUpdate: ", version = version + 1"}
)

// Tables is one table in each of the databases that a system leases from.
type Tables struct {
	Schema
	Databases []*sql.DB
	Match     string // a glob for the keys
	Complete  bool   // no other database leases these keys, whatever their deltas suggest
}

// lease is one database's row for a key.
type lease struct {
	database                int
	maxID, delta, remainder int64
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Counters implements Source.
func (t Tables) Counters(ctx context.Context) ([]Counter, error) {
	leases := map[string][]lease{}
	for i, db := range t.Databases {
		if err := t.read(ctx, db, i, nil, "", leases); err != nil {
			return nil, err
		}
	}
	var counters []Counter
	for key, rows := range leases {
		if glob.Match(t.Match, key) {
			counters = append(counters, t.counter(key, rows))
		}
	}
	return counters, nil
}

func (t Tables) quotedTable() string { return "`" + strings.ReplaceAll(t.Table, "`", "``") + "`" }

// read adds one database's rows for some keys, or for all, to leases.
func (t Tables) read(ctx context.Context, from querier, database int, keys []string, lock string, leases map[string][]lease) error {
	query := fmt.Sprintf("SELECT %s, max_id, %s FROM %s", t.key, t.stride, t.quotedTable())
	var args []any
	for _, key := range keys {
		args = append(args, key)
	}
	if len(keys) > 0 {
		query += fmt.Sprintf(" WHERE %s IN (?%s)", t.key, strings.Repeat(",?", len(keys)-1))
	}
	rows, err := from.QueryContext(ctx, query+lock, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		row := lease{database: database}
		if err := rows.Scan(&key, &row.maxID, &row.delta, &row.remainder); err != nil {
			return err
		}
		leases[key] = append(leases[key], row)
	}
	return rows.Err()
}

// counter joins the rows of one key.
func (t Tables) counter(key string, leases []lease) Counter {
	if len(leases) == 0 {
		return Counter{Key: key, Unfit: "no longer in the table"}
	}
	counter := Counter{Key: key}
	var delta int64
	remainders := map[int64]bool{}
	for _, row := range leases {
		if row.maxID < 0 {
			return Counter{Key: key, Unfit: "negative"}
		}
		counter.Last, delta = max(counter.Last, row.maxID-t.ahead), max(delta, row.delta)
		remainders[row.remainder] = true
	}
	if int64(len(remainders)) < delta && !t.Complete {
		counter.Unsure = fmt.Sprintf("delta is %d, so other databases may lease this key too; "+
			"give each its own --from, and pass --all-databases if some remainders have none", delta)
	}
	return counter
}

// Carve implements Source. It locks a key in every database and moves all to the same place,
// because a gap in one database alone would still hold the IDs of the others' remainders.
func (t Tables) Carve(ctx context.Context, counters []Counter, size int64) ([]Counter, error) {
	keys := make([]string, len(counters))
	for i, counter := range counters {
		keys[i] = counter.Key
	}
	ctx, rollBack := context.WithCancel(ctx)
	defer rollBack()
	txs, leases, err := t.lock(ctx, keys)
	if err != nil {
		return nil, err
	}
	carved := make([]Counter, len(keys))
	for i, key := range keys {
		carved[i] = t.counter(key, leases[key])
		if carved[i].Unfit != "" || carved[i].Last >= unlimited-size-t.ahead {
			continue
		}
		for _, row := range leases[key] {
			if err := t.advance(ctx, txs[row.database], key, row, carved[i].Last+size+t.ahead); err != nil {
				return nil, err
			}
		}
	}
	for _, tx := range txs {
		if err := tx.Commit(); err != nil {
			return nil, err
		}
	}
	return carved, nil
}

// lock starts a transaction in each database, which ends with ctx at the latest.
func (t Tables) lock(ctx context.Context, keys []string) ([]*sql.Tx, map[string][]lease, error) {
	txs, leases := make([]*sql.Tx, len(t.Databases)), map[string][]lease{}
	for i, db := range t.Databases {
		var err error
		if txs[i], err = db.BeginTx(ctx, nil); err != nil {
			return nil, nil, err
		}
		if err := t.read(ctx, txs[i], i, keys, " FOR UPDATE", leases); err != nil {
			return nil, nil, err
		}
	}
	return txs, leases, nil
}

// advance compares before it sets, so that a table without row locks cannot yield a gap that was leased.
func (t Tables) advance(ctx context.Context, tx *sql.Tx, key string, row lease, maxID int64) error {
	update := fmt.Sprintf("UPDATE %s SET max_id = ?%s WHERE %s = ? AND max_id = ?", t.quotedTable(), t.alsoUpdate, t.key) //nolint:gosec // names only, quoted
	result, err := tx.ExecContext(ctx, update, maxID, key, row.maxID)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed != 1 {
		return errors.Join(err, fmt.Errorf("the row of %q changed while it was locked; the table must use InnoDB and hold each key once", key))
	}
	return nil
}
