package store

import "strings"

// couponTables are read and written by coupon/couponsql, which explains the columns.
var couponTables = []table{
	{
		name: "idmint_coupon_batches",
		columns: `id BIGINT NOT NULL, pool VARBINARY(255) NOT NULL, turn BIGINT NOT NULL, cursor_mark VARBINARY(32) NOT NULL,
			imported BIGINT NOT NULL, published BIGINT NOT NULL, recipe VARBINARY(4096) NOT NULL,
			created BIGINT NOT NULL, expires BIGINT NOT NULL, label VARBINARY(255) NOT NULL, shape BIGINT NOT NULL,
			state VARBINARY(16) NOT NULL, stage VARBINARY(16) NOT NULL, sealed BIGINT NOT NULL,
			total BIGINT NOT NULL, loaded BIGINT NOT NULL, collisions BIGINT NOT NULL, spared BIGINT NOT NULL,
			holes BIGINT NOT NULL, secret VARBINARY(32) NOT NULL, staging BIGINT NOT NULL,
			failure VARBINARY(512) NOT NULL, token BIGINT NOT NULL, due BIGINT NOT NULL,
			holes_passed BIGINT NOT NULL DEFAULT 0, counted_to BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (id)`,
		indexes:  []string{"pool, state, published, turn", "pool, label", "state, published", "shape", "due", "created"},
		wideRows: true,
	},
	{
		name: "idmint_coupon_claims",
		columns: `batch BIGINT NOT NULL, place BIGINT NOT NULL, pool VARBINARY(255) NOT NULL,
			owner VARBINARY(255) NOT NULL, taken BIGINT NOT NULL, claimed BIGINT NOT NULL,
			ref VARBINARY(255) NOT NULL, redeemed BIGINT NOT NULL, released BIGINT NOT NULL, voided BIGINT NOT NULL,
			PRIMARY KEY (batch, place)`,
		indexes: []string{"pool, owner"},
	},
	{
		name:    "idmint_coupon_codes",
		columns: "code VARBINARY(65) NOT NULL, batch BIGINT NOT NULL, place BIGINT NOT NULL, PRIMARY KEY (code)",
	},
	{
		name:    "idmint_coupon_holes",
		columns: "batch BIGINT NOT NULL, place BIGINT NOT NULL, PRIMARY KEY (batch, place)",
	},
	{name: "idmint_coupon_imports", columns: couponPageColumns, wideRows: true},
	{name: "idmint_coupon_pages", columns: couponPageColumns, wideRows: true},
	{
		name: "idmint_coupon_refills",
		columns: `pool VARBINARY(255) NOT NULL, below BIGINT NOT NULL, total BIGINT NOT NULL, recipe VARBINARY(4096) NOT NULL,
			valid_days BIGINT NOT NULL, published BIGINT NOT NULL, batch BIGINT NOT NULL,
			failure VARBINARY(512) NOT NULL, pool_mark VARBINARY(272) NOT NULL, PRIMARY KEY (pool)`,
	},
	{
		name: "idmint_coupon_releases",
		columns: `batch BIGINT NOT NULL, place BIGINT NOT NULL, ref VARBINARY(255) NOT NULL, undid BIGINT NOT NULL,
			PRIMARY KEY (batch, place, ref)`,
	},
}

const couponPageColumns = "batch BIGINT NOT NULL, place BIGINT NOT NULL, codes MEDIUMBLOB NOT NULL, PRIMARY KEY (batch, place)"

// CouponEndID and CouponEndCode key a row that sorts after all others, in each table where a missing
// row means something. A dump restores that row last, so a table that has it is whole.
var (
	CouponEndID   = "9223372036854775807"
	CouponEndCode = "X'" + strings.Repeat("FF", 65) + "'" // one byte longer than any code
)

func couponEndRows(d *Dialect) []string {
	row := func(table, values string) string {
		return d.InsertIgnore + " INTO `idmint_coupon_" + table + "` VALUES (" + values + ")"
	}
	return []string{
		row("batches", CouponEndID+", '', 0, '', 0, 0, '', 0, 0, '', 0, '', '', 0, 0, 0, 0, 0, 0, '', 0, '', 0, 0, 0, 0"),
		row("claims", CouponEndID+", 0, '', '', 0, 0, '', 0, 0, 0"),
		row("codes", CouponEndCode+", "+CouponEndID+", 0"),
		row("holes", CouponEndID+", 0"),
		row("releases", CouponEndID+", 0, '', 0"),
	}
}
