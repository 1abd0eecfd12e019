package couponsql

import (
	"database/sql"
	"slices"

	"idmint/backends"
	"idmint/backends/store"
)

const codesLeft = "b.total - " + cursorValue + " - " + holesAhead

// serving is the condition for a batch that hands out codes. Its argument is Live.
func (r Reader) serving() string {
	return "b.state = ? AND b.published = 0 AND (b.expires = 0 OR b.expires > " + r.dialect.NowMillis + ")"
}

// Available returns how many codes the pool can serve. It reads only live batches.
func (r Reader) Available(pool string) (int64, error) {
	return r.number("SELECT COALESCE(SUM("+codesLeft+"), 0)"+withCursors+"WHERE b.pool = ? AND "+r.serving(),
		store.Text(pool), store.Text(string(Live)))
}

// Totals sums up all of a pool's batches at one moment.
func (r Reader) Totals(pool string) (available, issued, batches int64, err error) {
	err = r.query("SELECT COALESCE(SUM(CASE WHEN "+r.serving()+" THEN "+codesLeft+" ELSE 0 END), 0), "+
		"COALESCE(SUM("+cursorValue+" - b.holes + "+holesAhead+"), 0), COUNT(*)"+withCursors+"WHERE b.pool = ? AND b.turn > 0",
		func(rows *sql.Rows) error { return rows.Scan(&available, &issued, &batches) }, store.Text(string(Live)), store.Text(pool))
	return available, issued, batches, err
}

// Awaits reports whether a batch is on its way to the pool.
func (r Reader) Awaits(pool string) (bool, error) {
	n, err := r.number("SELECT COUNT(*) FROM idmint_coupon_batches WHERE pool = ? AND state IN (?, ?) AND published = 0",
		store.Text(pool), store.Text(string(Queued)), store.Text(string(Loading)))
	return n > 0, err
}

// PoolNames returns up to limit pools: those with a refill rule, suspended ones first, then the others by name.
func (r Reader) PoolNames(limit int) ([]string, error) {
	names, err := column[string](r, "SELECT pool FROM idmint_coupon_refills ORDER BY LENGTH(failure) = 0, pool LIMIT ?", store.Int(int64(limit)))
	if err != nil {
		return nil, err
	}
	others, err := column[string](r, "SELECT DISTINCT pool FROM idmint_coupon_batches WHERE turn > 0 ORDER BY pool LIMIT ?", store.Int(int64(limit)))
	for _, name := range others {
		if len(names) < limit && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// Refill is a pool's rule for making new batches.
type Refill struct {
	Pool      string
	Below     int64
	Count     int64
	Recipe    string
	ValidDays int64
	Published bool
	Batch     int64  // the last one that it made
	Failure   string // why it is suspended
	PoolToken int64  // of the pool's mark; read with the row and never written
}

// Refill returns the pool's rule, or nil.
func (r Reader) Refill(pool string) (*Refill, error) {
	rules, err := r.refillsWhere("pool = ?", store.Text(pool))
	if len(rules) == 0 {
		return nil, err
	}
	return &rules[0], err
}

// IdleRefills returns the rules of one kind that are not suspended and have no batch on its way.
func (r Reader) IdleRefills(published bool) ([]Refill, error) {
	return r.refillsWhere("LENGTH(failure) = 0 AND published = ? AND NOT EXISTS (SELECT 1 FROM idmint_coupon_batches b "+
		"WHERE b.pool = f.pool AND b.state IN (?, ?) AND b.published = f.published AND b.imported = 0)",
		flag(published), store.Text(string(Queued)), store.Text(string(Loading)))
}

const refillColumns = "below, total, recipe, valid_days, published, batch, failure"

func (r Reader) refillsWhere(condition string, args ...store.Value) (rules []Refill, err error) {
	err = r.query("SELECT pool, "+refillColumns+", COALESCE((SELECT m.token FROM idmint_marks m WHERE m.name = f.pool_mark), 0) "+
		"FROM idmint_coupon_refills f WHERE "+condition, func(rows *sql.Rows) error {
		var f Refill
		err := rows.Scan(&f.Pool, &f.Below, &f.Count, &f.Recipe, &f.ValidDays, &f.Published, &f.Batch, &f.Failure, &f.PoolToken)
		rules = append(rules, f)
		return err
	}, args...)
	return rules, err
}

// SaveRefill sets the pool's rule.
func (w Writer) SaveRefill(f Refill) error {
	return w.upsert("idmint_coupon_refills", "pool", refillColumns+", pool_mark", []store.Value{
		store.Text(f.Pool), store.Int(f.Below), store.Int(f.Count), store.Text(f.Recipe),
		store.Int(f.ValidDays), flag(f.Published), store.Int(f.Batch), reason(f.Failure),
		store.Text(string(backends.KeyMarks.With(f.Pool))),
	})
}

// SuspendRefill stops the rule that made the failed batch, if one did.
func (w Writer) SuspendRefill(b *Batch) error {
	return w.exec("UPDATE idmint_coupon_refills SET failure = ? WHERE pool = ? AND batch = ?",
		reason(b.Failure), store.Text(b.Pool), store.Int(b.ID))
}

// DeleteRefill removes the pool's rule.
func (w Writer) DeleteRefill(pool string) error {
	return w.exec("DELETE FROM idmint_coupon_refills WHERE pool = ?", store.Text(pool))
}
