package coupon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

// Order asks for a batch of generated codes.
type Order struct {
	Recipe
	Pool, Name string
	Count      int64
	Expires    time.Time
	ToRedis    bool
}

// Generate starts a batch, or finds the one of the same name, and waits briefly for it to go live.
func (s *Service) Generate(ctx context.Context, order Order) (BatchInfo, error) {
	f, err := s.checkOrder(ctx, order.Recipe, order.Count, order.ToRedis)
	if err != nil {
		return BatchInfo{}, err
	}
	var b *batch
	err = s.update(ctx, func(w writer) error {
		key, err := lockPool(w, order.Pool)
		if err != nil {
			return err
		}
		if b, err = findNamed(w, order); b != nil || err != nil {
			return err
		}
		b = order.batch()
		if b.Now, err = w.Now(); err != nil {
			return err
		}
		return queue(w, key, b, f)
	})
	if err != nil {
		return BatchInfo{}, err
	}
	s.jobsDue.send()
	if info, err := s.awaitBriefly(ctx, b.ID); err == nil {
		return info, nil
	}
	return describe(b), nil // after an error the client would order a second batch
}

// checkOrder refuses what is wrong whatever the store holds.
func (s *Service) checkOrder(ctx context.Context, recipe Recipe, count int64, toRedis bool) (*format, error) {
	f, err := newFormat(recipe)
	if err != nil {
		return nil, err
	}
	if err := f.admit(count, 0); err != nil || !toRedis {
		return f, err
	}
	if s.outlet == nil {
		return nil, errNoRedis
	}
	return f, s.outlet.checkPolicy(ctx)
}

func (o Order) batch() *batch {
	b := &batch{ID: couponsql.NewID(), Pool: o.Pool, Name: o.Name, Count: o.Count, Recipe: o.encode(), Published: o.ToRedis}
	if !o.Expires.IsZero() {
		b.Expires = max(1, o.Expires.UnixMilli())
	}
	return b
}

func findNamed(w writer, order Order) (*batch, error) {
	if order.Name == "" {
		return nil, nil //nolint:nilnil // there is none
	}
	found, err := w.NamedBatch(order.Pool, order.Name)
	if found == nil || err != nil {
		return nil, err
	}
	if b := order.batch(); b.Count != found.Count || b.Recipe != found.Recipe || b.Expires != found.Expires || b.Published != found.Published {
		return nil, fmt.Errorf("batch %d has that NAME and other arguments; repeat its arguments or choose another NAME", found.ID)
	}
	return found, nil
}

// queue stores a batch that is to be generated. It refuses one with a hopeless error.
func queue(w writer, key *backends.Mark, b *batch, f *format) error {
	if b.Lapsed() {
		return hopeless{errors.New("EXPIRES is in the past")}
	}
	if err := checkRoom(w.Reader, f, b.Count); err != nil {
		return err
	}
	b.State, b.Stage, b.Due, b.Shape, b.Secret = couponsql.Queued, couponsql.Indexing, b.Now, f.shape(), newSecret()
	return enlist(w, key, b)
}

func checkRoom(r reader, f *format, count int64) error {
	if !f.crowdable() {
		return nil
	}
	existing, err := r.CodesOfShape(f.shape())
	if err != nil {
		return err
	}
	if err := f.admit(count, existing); err != nil {
		return hopeless{err}
	}
	return nil
}
