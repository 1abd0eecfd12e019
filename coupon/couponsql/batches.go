package couponsql

import (
	"database/sql"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"idmint/backends/store"
)

// Never is the delay of a batch that has no work left.
const Never time.Duration = -1

const (
	fixedColumns    = "id, pool, turn, imported, published, recipe, created, expires"
	changingColumns = "label, shape, state, stage, sealed, total, loaded, collisions, spared, holes, secret, staging, failure, token"

	withCursors = " FROM idmint_coupon_batches b LEFT JOIN idmint_marks m ON m.name = b.cursor_mark "
	cursorValue = "COALESCE(m.mark, 0)"
)

var (
	selectBatch = "SELECT b." + strings.ReplaceAll(fixedColumns+", "+changingColumns, ", ", ", b.") +
		", b.due, m.name IS NOT NULL, " + cursorValue + ", " + holesAhead + ", "
	updateBatch = "UPDATE idmint_coupon_batches SET " + strings.ReplaceAll(changingColumns, ",", " = ?,") + " = ?, due = "
)

func (b *Batch) scan(rows *sql.Rows) error {
	return rows.Scan(&b.ID, &b.Pool, &b.Turn, &b.Imported, &b.Published, &b.Recipe, &b.Created, &b.Expires,
		&b.Name, &b.Shape, &b.State, &b.Stage, &b.Sealed, &b.Count, &b.Loaded, &b.Collisions, &b.Spared, &b.Holes,
		&b.Secret, &b.Staging, &b.Failure, &b.Token, &b.Due, &b.HasCursor, &b.Cursor, &b.HolesAhead, &b.Now)
}

func (b *Batch) changingValues() []store.Value {
	return []store.Value{
		store.Text(b.Name), store.Int(b.Shape), store.Text(string(b.State)), store.Text(string(b.Stage)), flag(b.Sealed),
		store.Int(b.Count), store.Int(b.Loaded), store.Int(b.Collisions), store.Int(b.Spared), store.Int(b.Holes),
		store.Text(string(b.Secret)), store.Int(b.Staging), reason(b.Failure), store.Int(b.Token),
	}
}

// NewID returns a random positive number, for a batch or a token.
func NewID() int64 {
	const least = 1e18                              // IDs all have the same length
	return least + rand.Int64N(math.MaxInt64-least) //nolint:gosec // seeded by the system; it is no secret
}

// InsertBatch stores a new batch.
func (w Writer) InsertBatch(b *Batch) error {
	b.Token = NewID()
	values := slices.Concat([]store.Value{
		store.Int(b.ID), store.Text(b.Pool), store.Int(b.Turn), flag(b.Imported), flag(b.Published),
		store.Text(b.Recipe), store.Int(b.Created), store.Int(b.Expires),
	}, b.changingValues(), []store.Value{store.Int(b.Due), store.Text(string(CursorOf(b.ID)))})
	return w.exec("INSERT INTO idmint_coupon_batches ("+fixedColumns+", "+changingColumns+", due, cursor_mark) VALUES "+
		store.Placeholders(1, len(values)), values...)
}

// SaveBatch writes the batch under a new token, with its job due after the delay.
// It writes nothing and returns false if the row's token is no longer the batch's.
func (w Writer) SaveBatch(b *Batch, delay time.Duration) (bool, error) {
	due, dueArg := w.dialect.NowMillis+" + ?", store.Int(delay.Milliseconds())
	if delay == Never {
		due, dueArg = "?", store.Int(0)
	}
	expected := b.Token
	b.Token = NewID()
	matched, err := w.Tx.Exec(updateBatch+due+" WHERE id = ? AND token = ?",
		append(b.changingValues(), dueArg, store.Int(b.ID), store.Int(expected))...)
	return matched == 1, err
}

// EndBatches moves those of the batches that are live to another state.
func (w Writer) EndBatches(ids []int64, state State) error {
	// The plus keeps SQLite from walking the index of states.
	return w.execIn("UPDATE idmint_coupon_batches"+w.dialect.ByPrimaryKey+" SET state = ? WHERE +state = ? AND id IN ",
		valuesOf(ids, store.Int), store.Text(string(state)), store.Text(string(Live)))
}

// LockBatch returns the batch with its row locked, or nil.
func (w Writer) LockBatch(id int64) (*Batch, error) {
	if _, err := w.number("SELECT id FROM idmint_coupon_batches WHERE id = ? "+w.dialect.ForUpdate, store.Int(id)); err != nil {
		return nil, err
	}
	return w.Batch(id)
}

// Batch returns the batch with this ID, or nil.
func (r Reader) Batch(id int64) (*Batch, error) {
	found, err := r.Batches([]int64{id})
	return found[id], err
}

// Batches returns those of the batches that exist.
func (r Reader) Batches(ids []int64) (map[int64]*Batch, error) {
	found := map[int64]*Batch{}
	err := r.queryIn(r.selectBatches()+"WHERE b.id < "+store.CouponEndID+" AND b.id IN ", func(rows *sql.Rows) error {
		b := new(Batch)
		err := b.scan(rows)
		found[b.ID] = b
		return err
	}, valuesOf(slices.Compact(slices.Sorted(slices.Values(ids))), store.Int))
	return found, err
}

// NamedBatch returns the pool's batch of that name, or nil.
func (r Reader) NamedBatch(pool, name string) (*Batch, error) {
	found, err := r.batchesWhere("b.pool = ? AND b.label = ?", store.Text(pool), store.Text(name))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// LiveBatches returns the batches that a pool serves after the given turn, oldest first.
func (r Reader) LiveBatches(pool string, afterTurn int64, limit int) ([]*Batch, error) {
	return r.batchesWhere("b.pool = ? AND b.state = ? AND b.published = 0 AND b.turn > ? ORDER BY b.turn LIMIT ?",
		store.Text(pool), store.Text(string(Live)), store.Int(afterTurn), store.Int(int64(limit)))
}

// ListedBatches returns the published batches that consumers may still be popping.
func (r Reader) ListedBatches() ([]*Batch, error) {
	return r.batchesWhere("b.state = ? AND b.published = 1", store.Text(string(Live)))
}

// DueBatches returns some batches whose job nobody is running, of up to maxCount codes.
func (r Reader) DueBatches(maxCount int64, publishing bool, limit int) ([]*Batch, error) {
	return r.batchesWhere("b.due > 0 AND b.due <= "+r.dialect.NowMillis+" AND b.total <= ? AND b.published <= ? ORDER BY b.due LIMIT ?",
		store.Int(maxCount), flag(publishing), store.Int(int64(limit)))
}

// PendingBatches returns some of the batches that are on their way.
func (r Reader) PendingBatches(limit int) ([]*Batch, error) {
	return r.batchesWhere("b.state IN (?, ?) ORDER BY b.created LIMIT ?",
		store.Text(string(Queued)), store.Text(string(Loading)), store.Int(int64(limit)))
}

// NewestBatches returns the batches that were made last.
func (r Reader) NewestBatches(limit int) ([]*Batch, error) {
	return r.batchesWhere("b.created > 0 ORDER BY b.created DESC LIMIT ?", store.Int(int64(limit)))
}

// CountBatches returns how many batches are in a state.
func (r Reader) CountBatches(state State) (int64, error) {
	return r.number("SELECT COUNT(*) FROM idmint_coupon_batches WHERE state = ?", store.Text(string(state)))
}

// BatchIDs returns all of a pool's batches, oldest first.
func (r Reader) BatchIDs(pool string) ([]int64, error) {
	return column[int64](r, "SELECT id FROM idmint_coupon_batches WHERE pool = ? AND turn > 0 ORDER BY turn", store.Text(pool))
}

// CodesOfShape returns how many codes the batches of one shape hold, or will.
func (r Reader) CodesOfShape(shape int64) (int64, error) {
	return r.number("SELECT COALESCE(SUM(total), 0) FROM idmint_coupon_batches WHERE shape = ?", store.Int(shape))
}

func (r Reader) selectBatches() string { return selectBatch + r.dialect.NowMillis + withCursors }

func (r Reader) batchesWhere(condition string, args ...store.Value) (found []*Batch, err error) {
	err = r.query(r.selectBatches()+"WHERE "+condition, func(rows *sql.Rows) error {
		found = append(found, new(Batch))
		return found[len(found)-1].scan(rows)
	}, args...)
	return found, err
}
