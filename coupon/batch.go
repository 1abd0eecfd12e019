package coupon

import (
	"context"
	"time"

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
