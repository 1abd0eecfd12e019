package couponsql

import (
	"database/sql"
	"slices"
	"strings"

	"idmint/backends/store"
)

// Claim is what has happened to one code since it was loaded. Most codes have no row.
type Claim struct {
	Place
	Pool     string
	Owner    string
	Taken    bool // it is the code that COUPON.TAKE gives this owner
	Claimed  int64
	Ref      string
	Redeemed int64
	Released bool // it has rows in idmint_coupon_releases
	Voided   bool
}

const claimColumns = "pool, owner, taken, claimed, ref, redeemed, released, voided"

func (r Reader) selectClaims() string {
	return "SELECT batch, place, " + claimColumns + " FROM idmint_coupon_claims" + r.dialect.ByPrimaryKey + " WHERE "
}

// Claims returns the rows of those places that have one.
func (r Reader) Claims(places []Place) (map[Place]*Claim, error) {
	claims := map[Place]*Claim{}
	return claims, r.queryPlaces(r.selectClaims(), collectClaims(claims), places)
}

// ClaimsBetween returns a batch's rows from one position up to, but not at, another.
func (r Reader) ClaimsBetween(batch, from, to int64) (map[Place]*Claim, error) {
	claims := map[Place]*Claim{}
	return claims, r.query(r.selectClaims()+"batch = ? AND place >= ? AND place < ?", collectClaims(claims),
		store.Int(batch), store.Int(from), store.Int(to))
}

func collectClaims(into map[Place]*Claim) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		c := new(Claim)
		err := rows.Scan(&c.Batch, &c.Position, &c.Pool, &c.Owner, &c.Taken, &c.Claimed, &c.Ref, &c.Redeemed, &c.Released, &c.Voided)
		into[c.Place] = c
		return err
	}
}

// SaveClaims writes the rows.
func (w Writer) SaveClaims(claims []*Claim) error {
	var values []store.Value
	for _, c := range claims {
		values = append(values, store.Int(c.Batch), store.Int(c.Position), store.Text(c.Pool), store.Text(c.Owner), flag(c.Taken),
			store.Int(c.Claimed), store.Text(c.Ref), store.Int(c.Redeemed), flag(c.Released), flag(c.Voided))
	}
	return w.upsert("idmint_coupon_claims", "batch, place", claimColumns, values)
}

// Taken returns the place of the code that each of the owners has taken from the pool.
func (r Reader) Taken(pool string, owners []string) (map[string]Place, error) {
	taken := map[string]Place{}
	err := r.queryIn("SELECT owner, batch, place FROM idmint_coupon_claims WHERE pool = ? AND taken = 1 AND owner IN ",
		func(rows *sql.Rows) error {
			var owner string
			var place Place
			err := rows.Scan(&owner, &place.Batch, &place.Position)
			taken[owner] = place
			return err
		}, valuesOf(owners, store.Text), store.Text(pool))
	return taken, err
}

// Owned returns the places of an owner's codes in the pool, in the order that they were claimed.
func (r Reader) Owned(pool, owner string) (places []Place, err error) {
	err = r.query("SELECT batch, place FROM idmint_coupon_claims WHERE pool = ? AND owner = ? ORDER BY claimed, batch, place",
		func(rows *sql.Rows) error {
			var place Place
			err := rows.Scan(&place.Batch, &place.Position)
			places = append(places, place)
			return err
		}, store.Text(pool), store.Text(owner))
	return places, err
}

// Release names a ref that may no longer redeem a code.
type Release struct {
	Place
	Ref string
}

// Releases returns those of the releases that are stored, and whether each undid a redemption.
func (r Reader) Releases(asked []Release) (map[Release]bool, error) {
	releases := map[Release]bool{}
	for part := range slices.Chunk(asked, r.width) {
		var args []store.Value
		for _, release := range part {
			args = append(args, store.Int(release.Batch), store.Int(release.Position), store.Text(release.Ref))
		}
		keys := strings.Repeat(" OR batch = ? AND place = ? AND ref = ?", len(part))[len(" OR"):]
		err := r.query("SELECT batch, place, ref, undid FROM idmint_coupon_releases WHERE"+keys, func(rows *sql.Rows) error {
			var release Release
			var undid bool
			err := rows.Scan(&release.Batch, &release.Position, &release.Ref, &undid)
			releases[release] = undid
			return err
		}, args...)
		if err != nil {
			return nil, err
		}
	}
	return releases, nil
}

// SaveReleases writes the releases.
func (w Writer) SaveReleases(releases map[Release]bool) error {
	var values []store.Value
	for release, undid := range releases {
		values = append(values, store.Int(release.Batch), store.Int(release.Position), store.Text(release.Ref), flag(undid))
	}
	return w.upsert("idmint_coupon_releases", "batch, place, ref", "undid", values)
}
