package coupon

import (
	"context"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// editBatch runs a change with the batch's pool, cursor and row locked.
func (s *Service) editBatch(ctx context.Context, id int64, change func(writer, *batch, *backends.Mark) error) error {
	unlocked, err := s.readBatch(ctx, id)
	if err != nil {
		return err
	}
	return s.update(ctx, func(w writer) error {
		key, err := lockPool(w, unlocked.Pool)
		if err != nil {
			return err
		}
		touchPool(key)
		cursors, err := lockCursors(w, []int64{id})
		if err != nil {
			return err
		}
		b, err := w.LockBatch(id)
		if err != nil {
			return err
		}
		if b == nil || b.HasCursor != cursors[id].Exists() {
			return errSuperseded
		}
		if b.HasCursor {
			cursors[id].Save(backends.MirrorBeforeUse)
		}
		return change(w, b, cursors[id])
	})
}

// Issue marks all that is left of a batch as issued. It may be repeated.
func (s *Service) Issue(ctx context.Context, id int64) error {
	var issued int64
	err := s.editBatch(ctx, id, func(w writer, b *batch, cursor *backends.Mark) error {
		switch {
		case b.State == couponsql.Void:
			return errVoid
		case !b.Sealed:
			return errNotWhole(b)
		case b.Lapsed():
			return errExpired
		}
		if issued, cursor.Value = b.Left(), b.Count; b.Published {
			return nil
		}
		if err := w.PassHoles(place{Batch: id, Position: b.Count}); err != nil {
			return err
		}
		return w.EndBatches([]int64{id}, couponsql.Drained)
	})
	if err == nil {
		s.issued.Add(uint64(issued))
	}
	return err
}

// VoidBatch voids a batch's codes, but for the redeemed ones, or for all that were issued.
// It stops the batch's job and deletes its published set.
func (s *Service) VoidBatch(ctx context.Context, id int64, spareIssued bool) error {
	var voided *batch
	err := s.editBatch(ctx, id, func(w writer, b *batch, _ *backends.Mark) error {
		if voided = b; b.Abandoned() {
			return nil
		}
		if !spareIssued {
			b.Spared = 0
		} else if b.State != couponsql.Void {
			b.Spared = b.Cursor
		}
		why := b.Failure
		if !b.Exposed() {
			why = "the batch was voided before it was live"
		}
		end(b, couponsql.Void, why)
		if b.Published || b.Abandoned() {
			return save(w, b, 0)
		}
		return save(w, b, couponsql.Never)
	})
	if err != nil {
		return err
	}
	s.jobsDue.send()
	if voided.Published && voided.Exposed() && s.outlet != nil {
		return s.outlet.withdraw(ctx, voided)
	}
	return nil
}

// VoidCode voids one code, unless it is redeemed.
func (s *Service) VoidCode(ctx context.Context, typed string, permit Permit) error {
	coupons, err := s.Check(ctx, []string{typed})
	if err != nil {
		return err
	}
	found := coupons[0]
	if found == nil {
		return backends.Refusal(KindNoCoupon, "no such code")
	}
	if err := permit(found.Pool); err != nil {
		return err
	}
	var holder *batch
	err = s.editBatch(ctx, found.Batch, func(w writer, b *batch, _ *backends.Mark) error {
		holder = b
		return voidPlace(w, b, place{Batch: b.ID, Position: found.Serial - 1})
	})
	if err == nil && holder.Published && s.outlet != nil {
		return s.outlet.remove(ctx, holder, found.Code)
	}
	return err
}

func voidPlace(w writer, b *batch, p place) error {
	claims, err := w.Claims([]place{p})
	if err != nil {
		return err
	}
	r := newRecord(b, p, claims)
	if state := r.state(); state == Redeemed || state == Void {
		return nil
	}
	if r.Voided = true; p.Position >= b.Cursor {
		if err := w.AddHole(p); err != nil {
			return err
		}
	}
	return w.SaveClaims([]*couponsql.Claim{r.Claim})
}
