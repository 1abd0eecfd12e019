package coupon

import (
	"context"
	"errors"
	"time"

	"idmint/coupon/couponsql"
)

// State is where a code stands in its life.
type State string

// The states of a code.
const (
	Available State = "available"
	Issued    State = "issued"
	Claimed   State = "claimed"
	Redeemed  State = "redeemed"
	Expired   State = "expired"
	Void      State = "void"
)

// MaxScan bounds the codes that one Scan returns.
const MaxScan = 100_000

// record is all that the store says about one code.
type record struct {
	batch *batch
	*couponsql.Claim
}

func newRecord(b *batch, p place, claims map[place]*couponsql.Claim) record {
	if claims[p] == nil {
		return record{b, &couponsql.Claim{Place: p, Pool: b.Pool}}
	}
	return record{b, claims[p]}
}

func (r record) state() State {
	switch {
	case r.Ref != "":
		return Redeemed
	case r.Voided || !r.batch.Sealed || r.batch.State == couponsql.Void && r.Position >= r.batch.Spared:
		return Void
	case r.batch.Lapsed():
		return Expired
	case r.Owner != "":
		return Claimed
	case r.Position < r.batch.Cursor:
		return Issued
	}
	return Available
}

// readRecords returns the records behind index rows, but for those of batches that were never whole.
func readRecords(r reader, indexed map[string]place) (map[string]record, error) {
	batches, err := r.Batches(batchesOf(indexed))
	if err != nil {
		return nil, err
	}
	resolved := make(map[string]place, len(indexed))
	places := make([]place, 0, len(indexed))
	for normal, p := range indexed {
		b := batches[p.Batch]
		if b == nil || !b.Exposed() {
			continue
		}
		if p.Position >= b.Count {
			return nil, errRestoring
		}
		if b.Imported {
			order, err := importOrder(b)
			if err != nil {
				return nil, err
			}
			p.Position = order.backward(p.Position)
		}
		resolved[normal], places = p, append(places, p)
	}
	claims, err := r.Claims(places)
	records := make(map[string]record, len(resolved))
	for normal, p := range resolved {
		records[normal] = newRecord(batches[p.Batch], p, claims)
	}
	return records, err
}

// findRecords returns a record for each code as typed; that of an unknown code has no batch.
func findRecords(r reader, typed []string) ([]record, error) {
	if err := requireWhole(r); err != nil {
		return nil, err
	}
	normals := make([]string, len(typed))
	for i, code := range typed {
		normals[i] = identify(code)
	}
	indexed, err := r.Find(normals)
	if err != nil {
		return nil, err
	}
	known, err := readRecords(r, indexed)
	records := make([]record, len(typed))
	for i := range records {
		records[i] = known[normals[i]]
	}
	return records, err
}

// Coupon describes a code.
type Coupon struct {
	Code, Pool                 string
	Batch, Serial              int64 // serials count from 1, in serving order
	State                      State
	Owner, Ref                 string
	Claimed, Redeemed, Expires time.Time
}

func (r record) describe(code string) *Coupon {
	return &Coupon{
		Code: code, Pool: r.Pool, Batch: r.Batch, Serial: r.Position + 1, State: r.state(), Owner: r.Owner, Ref: r.Ref,
		Claimed: timeOf(r.Claimed), Redeemed: timeOf(r.Redeemed), Expires: timeOf(r.batch.Expires),
	}
}

// Check describes each code, or has nil for one that is unknown.
func (s *Service) Check(ctx context.Context, typed []string) ([]*Coupon, error) {
	records, err := findRecords(s.read(ctx), typed)
	if err != nil {
		return nil, err
	}
	var places []place
	for _, r := range records {
		if r.batch != nil && r.batch.Sealed {
			places = append(places, r.Place)
		}
	}
	codes, err := s.pages.codesAt(s.read(ctx), places)
	if err != nil {
		return nil, err
	}
	coupons := make([]*Coupon, len(typed))
	for i, code := range typed {
		switch r := records[i]; {
		case r.batch == nil:
		case r.batch.Sealed:
			coupons[i], codes = r.describe(codes[0]), codes[1:]
		default: // a restore may have taken its page
			coupons[i] = r.describe(identify(code))
		}
	}
	return coupons, nil
}

// Membership asks whether a pool can still hand out a code. Contains fills in Member or Err.
type Membership struct {
	Pool, Code string
	Member     bool
	Err        error
}

// Contains answers the questions.
func (s *Service) Contains(ctx context.Context, questions []*Membership) {
	typed := make([]string, len(questions))
	for i, q := range questions {
		typed[i] = q.Code
	}
	records, err := findRecords(s.read(ctx), typed)
	typeErrors := map[string]error{}
	for i, q := range questions {
		if q.Err = err; err != nil {
			continue
		}
		if r := records[i]; r.batch != nil && r.Pool == q.Pool {
			q.Member = r.state() == Available
			continue
		}
		if _, checked := typeErrors[q.Pool]; !checked {
			_, typeErrors[q.Pool] = s.readPool(ctx, q.Pool)
		}
		q.Err = typeErrors[q.Pool]
	}
}

// Owned returns an owner's codes in a pool, oldest claim first.
func (s *Service) Owned(ctx context.Context, pool, owner string) ([]string, error) {
	if err := requireWhole(s.read(ctx)); err != nil {
		return nil, err
	}
	places, err := s.read(ctx).Owned(pool, owner)
	if err == nil && len(places) == 0 {
		_, err = s.readPool(ctx, pool)
	}
	if err != nil {
		return nil, err
	}
	return s.pages.codesAt(s.read(ctx), places)
}

// Scan describes up to count of a batch's codes after the given serial.
// It also returns the serial to go on after, which is 0 at the end.
func (s *Service) Scan(ctx context.Context, id, after, count int64) (coupons []*Coupon, next int64, err error) {
	if after < 0 || count < 1 {
		return nil, 0, errors.New("the cursor must be 0 or from the last reply, and COUNT at least 1")
	}
	b, err := s.readBatch(ctx, id)
	if err != nil {
		return nil, 0, err
	}
	if !b.Sealed && b.State.Pending() {
		return nil, 0, errNotWhole(b)
	}
	if !b.Sealed {
		return nil, 0, nil
	}
	next = min(min(after, b.Count)+min(count, MaxScan), b.Count)
	var places []place
	for position := after; position < next; position++ {
		places = append(places, place{Batch: id, Position: position})
	}
	codes, err := s.pages.codesAt(s.read(ctx), places)
	if err != nil {
		return nil, 0, err
	}
	claims, err := s.read(ctx).ClaimsBetween(id, after, next)
	for i, p := range places {
		coupons = append(coupons, newRecord(b, p, claims).describe(codes[i]))
	}
	if next == b.Count {
		next = 0
	}
	return coupons, next, err
}
