package couponsql

import (
	"idmint/backends"
	"idmint/backends/store"
)

var countEndRows = "SELECT (SELECT COUNT(*) FROM idmint_coupon_batches WHERE id = " + store.CouponEndID + ")" +
	" * (SELECT COUNT(*) FROM idmint_coupon_claims WHERE batch = " + store.CouponEndID + " AND place = 0)" +
	" * (SELECT COUNT(*) FROM idmint_coupon_codes WHERE code = " + store.CouponEndCode + ")" +
	" * (SELECT COUNT(*) FROM idmint_coupon_holes WHERE batch = " + store.CouponEndID + " AND place = 0)" +
	" * (SELECT COUNT(*) FROM idmint_coupon_releases WHERE batch = " + store.CouponEndID + " AND place = 0)" +
	" * (SELECT COUNT(*) FROM idmint_marks WHERE name = '" + string(backends.StoreMark) + "')"

// Whole reports whether no table is halfway through a restore, where a redeemed code would look
// unspent and a full pool empty. In a transaction it also holds off a restore until the end.
func (r Reader) Whole() (bool, error) {
	if !r.shared { // nobody else writes the embedded store
		return true, nil
	}
	n, err := r.number(countEndRows)
	return n == 1, err
}
