package couponsql

import (
	"database/sql"
	"slices"

	"idmint/backends/store"
)

// PageSize is how many codes a page holds; a batch's last page may be short.
const PageSize = 256

// Shelf is a table of pages.
type Shelf string

// The shelves.
const (
	Serving  Shelf = "idmint_coupon_pages"   // in serving order; never changes once the batch is sealed
	Received Shelf = "idmint_coupon_imports" // in order of arrival; any page may be short
)

// Page is consecutive codes of a batch, exactly as they are handed out.
type Page struct {
	First int64
	Codes []string
}

// PageOf returns the place at which the serving page that holds p starts.
func PageOf(p Place) Place { return Place{p.Batch, p.Position - p.Position%PageSize} }

// Shelve stores codes as the pages from position first on. A page that is already there stays.
func (w Writer) Shelve(shelf Shelf, batch, first int64, codes []string) error {
	var values []store.Value
	for page := range slices.Chunk(codes, PageSize) {
		values = append(values, store.Int(batch), store.Int(first), store.Bytes(pack(page)))
		first += PageSize
	}
	_, err := w.insertNew(string(shelf), "batch, place, codes", values)
	return err
}

// PagesFrom returns a batch's next pages that start at or after a position.
func (r Reader) PagesFrom(shelf Shelf, batch, position int64, limit int) (pages []Page, err error) {
	err = r.query("SELECT place, codes FROM "+string(shelf)+" WHERE batch = ? AND place >= ? ORDER BY place LIMIT ?",
		func(rows *sql.Rows) error {
			var first int64
			var packed string
			err := rows.Scan(&first, &packed)
			pages = append(pages, Page{first, unpack(packed)})
			return err
		}, store.Int(batch), store.Int(position), store.Int(int64(limit)))
	return pages, err
}

// Pages adds the serving pages that start at the given places to a map.
func (r Reader) Pages(starts []Place, into map[Place][]string) error {
	return r.queryPlaces("SELECT batch, place, codes FROM "+string(Serving)+r.dialect.ByPrimaryKey+" WHERE ", func(rows *sql.Rows) error {
		var start Place
		var packed string
		err := rows.Scan(&start.Batch, &start.Position, &packed)
		into[start] = unpack(packed)
		return err
	}, starts)
}

// Unshelve deletes a batch's pages that start from one position up to, but not at, another.
func (w Writer) Unshelve(shelf Shelf, batch, from, to int64) error {
	return w.exec("DELETE FROM "+string(shelf)+" WHERE batch = ? AND place >= ? AND place < ?",
		store.Int(batch), store.Int(from), store.Int(to))
}

// pack writes each code after one byte of length.
func pack(codes []string) []byte {
	packed := make([]byte, 0, len(codes)*(1+len(codes[0])))
	for _, code := range codes {
		packed = append(append(packed, byte(len(code))), code...)
	}
	return packed
}

func unpack(packed string) []string {
	var codes []string
	for packed != "" {
		end := min(1+int(packed[0]), len(packed))
		codes, packed = append(codes, packed[1:end]), packed[end:]
	}
	return codes
}
