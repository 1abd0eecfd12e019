package couponsql

import "idmint/backends/store"

// A hole is a code that was voided before its turn. A batch's row counts its holes, and those of them
// below the position counted_to. That position follows the cursor, so few holes are ever counted again.
const holesAhead = "CASE WHEN b.holes = b.holes_passed THEN 0 ELSE b.holes - b.holes_passed - " +
	"(SELECT COUNT(*) FROM idmint_coupon_holes h WHERE h.batch = b.id AND h.place >= b.counted_to AND h.place < m.mark) END"

// Holes returns the positions, rising, that a batch skips from one position up to, but not at, another.
func (r Reader) Holes(batch, from, to int64) ([]int64, error) {
	return column[int64](r, "SELECT place FROM idmint_coupon_holes WHERE batch = ? AND place >= ? AND place < ? ORDER BY place",
		store.Int(batch), store.Int(from), store.Int(to))
}

// AddHole has the batch skip a place. The caller holds the batch's cursor.
func (w Writer) AddHole(p Place) error {
	if err := w.exec("INSERT INTO idmint_coupon_holes (batch, place) VALUES (?, ?)", store.Int(p.Batch), store.Int(p.Position)); err != nil {
		return err
	}
	return w.exec("UPDATE idmint_coupon_batches SET holes = holes + 1 WHERE id = ?", store.Int(p.Batch))
}

// PassHoles notes that a batch's cursor has moved to a position. The caller holds the cursor.
func (w Writer) PassHoles(to Place) error {
	return w.exec("UPDATE idmint_coupon_batches SET holes_passed = holes_passed + (SELECT COUNT(*) FROM idmint_coupon_holes "+
		"WHERE batch = ? AND place >= counted_to AND place < ?), counted_to = ? WHERE id = ?",
		store.Int(to.Batch), store.Int(to.Position), store.Int(to.Position), store.Int(to.Batch))
}
