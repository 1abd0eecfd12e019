// Package couponsql holds the coupon queries. It decides nothing.
//
// Times are Unix milliseconds on the store's clock, and zero stands for none.
package couponsql

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"idmint/backends/store"
)

// How many keys one statement names. MySQL pays for each round trip, and its statements must
// stay under 1 MiB. SQLite keeps statements prepared, so it likes few shapes.
const (
	mysqlWidth  = 800
	sqliteWidth = 32
)

// Reader runs queries, in a transaction or each by itself.
type Reader struct {
	query   func(query string, each func(*sql.Rows) error, args ...store.Value) error
	dialect *store.Dialect
	shared  bool
	width   int
}

// Writer is a transaction.
type Writer struct {
	Reader
	Tx *store.Tx
}

// Read returns a reader that sees what is committed.
func Read(ctx context.Context, s *store.Store) Reader {
	r := readerOf(s)
	r.query = func(query string, each func(*sql.Rows) error, args ...store.Value) error {
		return s.Query(ctx, query, each, args...)
	}
	return r
}

// Write returns the writer for one of the store's transactions.
func Write(s *store.Store, tx *store.Tx) Writer {
	r := readerOf(s)
	r.query = tx.Query
	return Writer{r, tx}
}

func readerOf(s *store.Store) Reader {
	if s.Shared() {
		return Reader{dialect: s.Dialect(), shared: true, width: mysqlWidth}
	}
	return Reader{dialect: s.Dialect(), width: sqliteWidth}
}

// Place is where a code stands: its batch, and its position there from 0.
type Place struct{ Batch, Position int64 }

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Batch, other.Batch), cmp.Compare(p.Position, other.Position))
}

// Now returns the store's time.
func (r Reader) Now() (int64, error) { return r.number("SELECT " + r.dialect.NowMillis) }

func (r Reader) number(query string, args ...store.Value) (n int64, err error) {
	err = r.query(query, func(rows *sql.Rows) error { return rows.Scan(&n) }, args...)
	return n, err
}

func column[T int64 | string](r Reader, query string, args ...store.Value) (values []T, err error) {
	err = r.query(query, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	}, args...)
	return values, err
}

// queryIn runs a query that ends in "IN " over any number of values, which follow the fixed arguments.
func (r Reader) queryIn(query string, each func(*sql.Rows) error, values []store.Value, fixed ...store.Value) error {
	for part := range slices.Chunk(values, r.width) {
		if err := r.query(query+store.Placeholders(1, len(part)), each, slices.Concat(fixed, part)...); err != nil {
			return err
		}
	}
	return nil
}

// execIn is queryIn for a statement.
func (w Writer) execIn(query string, values []store.Value, fixed ...store.Value) error {
	for part := range slices.Chunk(values, w.width) {
		if err := w.exec(query+store.Placeholders(1, len(part)), slices.Concat(fixed, part)...); err != nil {
			return err
		}
	}
	return nil
}

// queryPlaces runs a query that ends in "WHERE " over the rows at the given places.
func (r Reader) queryPlaces(query string, each func(*sql.Rows) error, places []Place) error {
	sorted := slices.Compact(slices.SortedFunc(slices.Values(places), Place.compare))
	for part := range slices.Chunk(sorted, r.width) {
		var terms []string
		var args []store.Value
		for len(part) > 0 {
			batch, n := part[0].Batch, 0
			for args = append(args, store.Int(batch)); n < len(part) && part[n].Batch == batch; n++ {
				args = append(args, store.Int(part[n].Position))
			}
			terms, part = append(terms, "batch = ? AND place IN "+store.Placeholders(1, n)), part[n:]
		}
		if err := r.query(query+strings.Join(terms, " OR "), each, args...); err != nil {
			return err
		}
	}
	return nil
}

// insertNew writes the rows, laid end to end, whose key is not yet in the table. It returns how many.
func (w Writer) insertNew(table, columns string, values []store.Value) (int64, error) {
	return w.insert(w.dialect.InsertIgnore, table, columns, values, "")
}

// upsert writes rows of key, then rest, over any with the same key.
func (w Writer) upsert(table, key, rest string, values []store.Value) error {
	_, err := w.insert("INSERT", table, key+", "+rest, values, w.dialect.Upsert(key, strings.Split(rest, ", ")...))
	return err
}

func (w Writer) insert(verb, table, columns string, values []store.Value, tail string) (int64, error) {
	return w.Tx.ExecRows(verb+" INTO "+table+" ("+columns+") VALUES ", strings.Count(columns, ",")+1, values, tail)
}

func (w Writer) exec(query string, args ...store.Value) error {
	_, err := w.Tx.Exec(query, args...)
	return err
}

func valuesOf[T int64 | string](items []T, value func(T) store.Value) []store.Value {
	values := make([]store.Value, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func flag(set bool) store.Value {
	if set {
		return store.Int(1)
	}
	return store.Int(0)
}

// reason fits an error's text into its column.
func reason(text string) store.Value {
	const maxBytes = 512
	return store.Text(text[:min(len(text), maxBytes)])
}
