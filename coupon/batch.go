package coupon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"idmint/backends"
	"idmint/coupon/couponsql"
)

const (
	// briefWait is how long a command waits for its batch to go live.
	briefWait = time.Second
	// pollInterval is how often it looks meanwhile, in case another node has the job.
	pollInterval = 25 * time.Millisecond
)

// BatchInfo describes a batch.
type BatchInfo struct {
	ID                                int64
	Pool, Name                        string
	State                             couponsql.State
	Stage                             couponsql.Stage // empty unless it is pending
	Count, Loaded, Issued, Collisions int64
	Error                             string
	Created, Expires                  time.Time
}

func describe(b *batch) BatchInfo {
	info := BatchInfo{
		ID: b.ID, Pool: b.Pool, Name: b.Name, State: b.State, Stage: b.Stage, Error: b.Failure,
		Count: b.Count, Loaded: b.Loaded, Issued: b.Issued(), Collisions: b.Collisions,
		Created: timeOf(b.Created), Expires: timeOf(b.Expires),
	}
	// The row says so only once a draw has come across it.
	switch {
	case b.State == couponsql.Live && !b.Published && b.Left() == 0:
		info.State = couponsql.Drained
	case b.State == couponsql.Live && b.Lapsed():
		info.State = couponsql.Expired
	}
	return info
}

func timeOf(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Batch describes a batch.
func (s *Service) Batch(ctx context.Context, id int64) (BatchInfo, error) {
	b, err := s.readBatch(ctx, id)
	if err != nil {
		return BatchInfo{}, err
	}
	return describe(b), nil
}

func (s *Service) readBatch(ctx context.Context, id int64) (*batch, error) {
	if err := requireWhole(s.read(ctx)); err != nil {
		return nil, err
	}
	b, err := s.read(ctx).Batch(id)
	if err == nil && b == nil {
		return nil, ErrNoBatch
	}
	return b, err
}

func (s *Service) awaitBriefly(ctx context.Context, id int64) (BatchInfo, error) {
	for deadline := time.Now().Add(briefWait); ; {
		ended := s.jobEnded.next()
		info, err := s.Batch(ctx, id)
		if err != nil || !info.State.Pending() || time.Now().After(deadline) {
			return info, err
		}
		select {
		case <-ended:
		case <-time.After(pollInterval):
		}
	}
}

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

// seal gives a whole batch its cursor. A published batch is issued from the start.
func seal(w writer, b *batch) error {
	cursors, err := lockCursors(w, []int64{b.ID})
	if err != nil {
		return err
	}
	cursor := cursors[b.ID]
	if cursor.Exists() {
		return errRestoring
	}
	if b.Sealed = true; b.Published {
		cursor.Value = b.Count
	}
	if !b.Imported {
		b.Secret = nil
	}
	cursor.Save(backends.MirrorBeforeUse)
	return nil
}

// end stops a batch. One whose codes never got out frees its name and its share of the pattern.
func end(b *batch, state couponsql.State, why string) {
	b.State, b.Stage, b.Failure = state, "", why
	if !b.Exposed() {
		b.Name, b.Shape = "", 0
	}
}

// errSuperseded stops a job whose batch was written by somebody else.
var errSuperseded = backends.Unavailable(errors.New("the batch was changed by another node or command"))

// save writes a batch if nobody else has since it was read.
func save(w writer, b *batch, due time.Duration) error {
	saved, err := w.SaveBatch(b, due)
	if err == nil && !saved {
		return errSuperseded
	}
	return err
}
