package couponsql

import (
	"database/sql"
	"slices"
	"strings"

	"idmint/backends/store"
)

// Entry is a row of the unique index: a code's normal form, and its place.
type Entry struct {
	Normal string
	Place
}

// Find returns the places of those codes that the store knows.
func (r Reader) Find(normals []string) (map[string]Place, error) {
	found := map[string]Place{}
	err := r.queryIn("SELECT code, batch, place FROM idmint_coupon_codes"+r.dialect.ByPrimaryKey+" WHERE code IN ", func(rows *sql.Rows) error {
		var e Entry
		err := rows.Scan(&e.Normal, &e.Batch, &e.Position)
		found[e.Normal] = e.Place
		return err
	}, valuesOf(normals, store.Text))
	return found, err
}

// Index inserts the codes that the store does not know, and reports whether that was all of them.
// It goes in ascending order, so that two transactions do not deadlock.
func (w Writer) Index(entries []Entry) (all bool, err error) {
	sorted := slices.Clone(entries)
	slices.SortFunc(sorted, func(a, b Entry) int { return strings.Compare(a.Normal, b.Normal) })
	values := make([]store.Value, 0, 3*len(sorted))
	for _, e := range sorted {
		values = append(values, store.Text(e.Normal), store.Int(e.Batch), store.Int(e.Position))
	}
	inserted, err := w.insertNew("idmint_coupon_codes", "code, batch, place", values)
	return inserted == int64(len(entries)), err
}

// Unindex deletes those of the codes that belong to the batch.
func (w Writer) Unindex(batch int64, normals []string) error {
	return w.execIn("DELETE FROM idmint_coupon_codes WHERE batch = ? AND code IN ", valuesOf(normals, store.Text), store.Int(batch))
}
