package coupon

import "context"

// Drawn is the outcome of a draw.
type Drawn struct {
	Codes []string
	More  bool // the draw came short, but a batch is on its way
}

// drawRequest is an SPOP, or with an owner a TAKE.
type drawRequest struct {
	pool, owner string
	count       int64
	drawResult
}

type drawResult struct {
	Drawn
	served, fresh int // how many places it got, and how many of them were not already the owner's
	refused       error
}

func (r *drawRequest) Key() string { return r.pool }

// Pop hands out up to count codes. They are spent when it returns.
func (s *Service) Pop(ctx context.Context, pool string, count int) (Drawn, error) {
	request := &drawRequest{pool: pool, count: int64(count)}
	if err := s.draws.Do(ctx, request); err != nil {
		return Drawn{}, err
	}
	return s.finishDraw(request)
}

// Taking asks for an owner's one code from a pool. Take fills in Code or Err.
type Taking struct {
	Pool, Owner string // the owner is not empty
	Code        string // empty if the pool is
	Err         error
}

// Take gives each owner a code, or the one that it took before.
func (s *Service) Take(ctx context.Context, takings []*Taking) {
	requests := make([]*drawRequest, len(takings))
	for i, t := range takings {
		requests[i] = &drawRequest{pool: t.Pool, owner: t.Owner, count: 1}
	}
	errs := s.draws.DoAll(ctx, requests)
	for i, t := range takings {
		var drawn Drawn
		if t.Err = errs[i]; t.Err == nil {
			drawn, t.Err = s.finishDraw(requests[i])
		}
		if len(drawn.Codes) > 0 {
			t.Code = drawn.Codes[0]
		}
	}
}

func (s *Service) finishDraw(r *drawRequest) (Drawn, error) {
	s.issued.Add(uint64(r.fresh))
	if r.More {
		s.stockLow.send()
		if len(r.Codes) == 0 {
			return Drawn{}, ErrOnItsWay
		}
	}
	return r.Drawn, r.refused
}

// applyDraws serves a group with a few statements for each pool, however many requests it has.
// The codes are read before the commit, so that a failure to read them spends none.
func (s *Service) applyDraws(w writer, requests []*drawRequest) error {
	stocks, err := openStocks(w, requests)
	if err != nil {
		return err
	}
	var places []place
	for _, r := range requests {
		places = stocks[r.pool].serve(r, places)
	}
	codes, err := s.pages.codesAt(w.Reader, places)
	if err != nil {
		return err
	}
	for _, r := range requests {
		r.Codes, codes = codes[:r.served], codes[r.served:]
	}
	for _, st := range stocks {
		if err := st.close(w); err != nil {
			return err
		}
	}
	return nil
}
