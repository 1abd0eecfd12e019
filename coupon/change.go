package coupon

import (
	"context"
	"maps"
	"slices"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// Action is something that happens to an issued code.
type Action uint8

// The actions. Each gives the same answer when it is repeated.
const (
	Claim   Action = iota // binds the code to Owner
	Redeem                // spends it for Ref, and binds it to Owner if that is set
	Release               // undoes Ref's redemption, and bars Ref from the code
)

// Change asks for an action on a code. Apply fills in Done or Err.
type Change struct {
	Action           Action
	Code, Owner, Ref string
	Permit           Permit
	Done             bool
	Err              error
}

// changeRequest is the batcher's own copy of a change, since it may outlive the caller.
type changeRequest struct {
	Change
	normal string
}

func (r *changeRequest) Key() string { return r.normal }

// Apply makes the changes in order.
func (s *Service) Apply(ctx context.Context, changes []*Change) {
	requests := make([]*changeRequest, len(changes))
	for i, c := range changes {
		requests[i] = &changeRequest{*c, identify(c.Code)}
	}
	errs := s.changes.DoAll(ctx, requests)
	for i, c := range changes {
		if c.Err = errs[i]; c.Err == nil {
			*c = requests[i].Change
		}
	}
}

// ledger is some codes for the length of one transaction, which holds their batches' cursors.
type ledger struct {
	records  map[string]record
	cursors  map[int64]*backends.Mark
	releases map[couponsql.Release]bool // true if it undid a redemption

	changed     map[place]*couponsql.Claim
	newReleases map[couponsql.Release]bool
}

func applyChanges(w writer, requests []*changeRequest) error {
	l, err := openLedger(w, requests)
	if err != nil {
		return err
	}
	for _, r := range requests {
		r.Done, r.Err = l.apply(l.records[r.normal], &r.Change)
	}
	return l.close(w)
}

func openLedger(w writer, requests []*changeRequest) (*ledger, error) {
	normals := make([]string, len(requests))
	for i, r := range requests {
		normals[i] = r.normal
	}
	l := &ledger{changed: map[place]*couponsql.Claim{}, newReleases: map[couponsql.Release]bool{}}
	indexed, err := w.Find(normals)
	if err != nil {
		return nil, err
	}
	if l.cursors, err = lockCursors(w, batchesOf(indexed)); err != nil {
		return nil, err
	}
	if l.records, err = readRecords(w.Reader, indexed); err != nil {
		return nil, err
	}
	// Such a batch was sealed after the lock, which then held nothing.
	maps.DeleteFunc(l.records, func(_ string, r record) bool { return !l.cursors[r.Batch].Exists() })
	var asked []couponsql.Release
	for _, request := range requests {
		if r, known := l.records[request.normal]; known && r.Released {
			asked = append(asked, couponsql.Release{Place: r.Place, Ref: request.Ref})
		}
	}
	l.releases, err = w.Releases(asked)
	return l, err
}

// close also writes each cursor, so that stores which certify only writes see two nodes conflict.
func (l *ledger) close(w writer) error {
	for p := range l.changed {
		l.cursors[p.Batch].Save(backends.MirrorSoon)
	}
	if err := w.SaveClaims(slices.Collect(maps.Values(l.changed))); err != nil {
		return err
	}
	return w.SaveReleases(l.newReleases)
}

func (l *ledger) apply(r record, c *Change) (bool, error) {
	if r.batch == nil {
		if c.Action == Release {
			return false, nil
		}
		return false, errNoCoupon
	}
	if err := c.Permit(r.Pool); err != nil {
		return false, err
	}
	if c.Action == Release {
		return l.release(r, c.Ref), nil
	}
	if err := refusals[r.state()]; err != nil {
		return false, err
	}
	if c.Action == Claim {
		return l.bind(r, c.Owner), nil
	}
	return l.redeem(r, c.Ref, c.Owner)
}

// refusals has the states in which a code cannot be claimed or redeemed.
var refusals = map[State]error{Available: errNoCoupon, Expired: errExpired, Void: errVoid}

func (l *ledger) bind(r record, owner string) bool {
	if r.Owner == "" {
		r.Owner, r.Claimed, l.changed[r.Place] = owner, r.batch.Now, r.Claim
	}
	return r.Owner == owner
}

func (l *ledger) redeem(r record, ref, owner string) (bool, error) {
	if owner != "" && r.Owner != "" && r.Owner != owner {
		return false, errNotOwner
	}
	if _, barred := l.releases[couponsql.Release{Place: r.Place, Ref: ref}]; r.Ref == "" && !barred {
		r.Ref, r.Redeemed, l.changed[r.Place] = ref, r.batch.Now, r.Claim
		if owner != "" {
			l.bind(r, owner)
		}
	}
	return r.Ref == ref, nil
}

// release also bars a ref that has not redeemed the code: its REDEEM may still be under way.
func (l *ledger) release(r record, ref string) bool {
	release := couponsql.Release{Place: r.Place, Ref: ref}
	if undid, repeated := l.releases[release]; repeated {
		return undid
	}
	undid, state := r.Ref == ref, r.state()
	if undid {
		r.Ref, r.Redeemed = "", 0
	}
	if refusals[state] == nil {
		r.Released, l.changed[r.Place] = true, r.Claim
		l.releases[release], l.newReleases[release] = undid, undid
	}
	return undid
}
