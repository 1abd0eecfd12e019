package segment

import (
	"context"
	"errors"
	"math"

	"idmint/backends"
)

// waiter is a draw that memory could not serve.
type waiter struct {
	want  Want
	drawn Drawn
	err   error
	done  chan struct{}
}

func (w *waiter) answer(drawn Drawn, err error) {
	w.drawn, w.err = drawn, err
	close(w.done)
}

// leaseRequest is all that a lease needs to know of a sequence, so the edit takes no lock.
type leaseRequest struct {
	counter
	wants  []Want
	recent int64
	held   int64
	above  int64 // an ordinal; it keeps a node's IDs rising even if the mark was put back
	issued int64
}

// grant is the outcome of a lease.
type grant struct {
	state
	counted            bool // the edit reached the counter
	leased             window
	remaining          int64
	mark               int64
	tokenBefore, token int64
}

func (s *Sequences) startLeasing(q *sequence) {
	if !q.leasing {
		q.leasing = true
		s.refills.Add(1)
		go s.keepLeasing(q)
	}
}

// keepLeasing is the only one to lease for q, until nobody waits and the reserve is full.
func (s *Sequences) keepLeasing(q *sequence) {
	defer s.refills.Done()
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		request := s.requestFor(q)
		q.mu.Unlock()
		var granted grant
		err := s.edit(context.Background(), backends.Edit{IDs: request.ids(), Apply: func(marks []backends.Mark) (err error) {
			granted, err = s.lease(&request, marks)
			return err
		}})
		q.mu.Lock()
		if err != nil {
			s.leaseFailed(q, err)
			break
		}
		s.install(q, request.period, &granted)
		if len(q.waiters) == 0 {
			break
		}
	}
	q.leasing = false
	if q.def == nil {
		s.forget(q)
	}
}

func (s *Sequences) requestFor(q *sequence) leaseRequest {
	if q.def != nil {
		q.enterPeriod(s.periodNow(q.def))
	}
	request := leaseRequest{
		counter: counter{q.key, q.form.periodName()},
		recent:  q.demand.recent(s.Uptime(), s.Horizon),
		held:    q.held.within(q.bounds),
		above:   max(q.bounds.above, q.held.top(), q.last),
		issued:  q.lastID(s.Lane),
	}
	for _, w := range q.waiters {
		request.wants = append(request.wants, w.want)
	}
	return request
}

// lease runs inside the edit.
func (s *Sequences) lease(request *leaseRequest, marks []backends.Mark) (grant, error) {
	o, err := s.open(request.counter, marks)
	if err != nil || o.mark == nil || o.def.Strict {
		return grant{state: o.state}, err
	}
	o.free.above = max(o.free.above, request.above)
	remaining := o.free.size()
	need := request.need(o.def, remaining, s.Lane)
	size := leaseSize(need, request.recent, request.held, o.def.Step, remaining)
	if need == 0 && len(request.wants) > 0 {
		size = 0
	}
	granted := grant{state: o.state, counted: true, remaining: remaining - size, tokenBefore: o.mark.Token}
	if size > 0 {
		granted.leased = window{o.free.above, o.free.above + size}
		o.mark.Value, o.mark.Issued = s.Lane.ID(granted.leased.through), max(o.mark.Issued, request.issued)
		if need > 0 && request.held == 0 { // its first number goes out at once
			o.mark.Issued = s.Lane.ID(granted.leased.above + 1)
		}
		o.mark.Save(backends.MirrorBeforeUse)
	}
	granted.mark, granted.token = o.mark.Value, o.mark.Token
	return granted, nil
}

// need is how many numbers the waiters can use. A draw that cannot fit reserves nothing.
func (r *leaseRequest) need(def *definition, remaining int64, lane backends.Lane) (need int64) {
	room := min(remaining, math.MaxInt64-r.held) + r.held
	padded := false
	for _, want := range r.wants {
		if def.refuses(want) == nil {
			need += min(int64(want.Units), (room-need)/want.Size) * want.Size
			padded = padded || want.consecutive() && !lane.Whole()
		}
	}
	if padded { // up to half can be skipped at the ends of blocks
		need += min(need, room-need)
	}
	return need
}

func (s *Sequences) install(q *sequence, period string, granted *grant) {
	now := s.Uptime()
	if granted.counted && q.def != nil && period != q.form.periodName() {
		return // the date changed meanwhile
	}
	if granted.counted {
		unbroken := granted.tokenBefore == q.token
		if granted.leased.size() > 0 {
			q.held.add(lease{backends.Range{First: granted.leased.above + 1, Last: granted.leased.through}, now}, unbroken)
			q.token = granted.token
		}
		q.mark = granted.mark
	}
	// The latest state is applied to the new range too: a SET may have overtaken this lease.
	if q.def != nil && q.revision > granted.revision {
		granted.state = q.state
	}
	q.adopt(granted.state, s.Lane)
	if q.held.top() <= q.bounds.above && granted.remaining == 0 {
		q.bounds.above = -1 // there is nothing newer to skip to
	}
	if !granted.counted || !q.leases() {
		s.answerAll(q, errRedefined)
		return
	}
	s.serveWaiters(q, granted.remaining)
	q.lowWater = lowWater(q.demand.recent(now, s.Horizon), q.held.within(q.bounds), q.def.Step)
	if q.held.top() > q.bounds.above {
		q.held.dropThrough(q.bounds.above)
	}
}

// serveWaiters leaves in the queue only those whom another lease can help.
func (s *Sequences) serveWaiters(q *sequence, remaining int64) {
	waiting := q.waiters
	q.waiters = nil
	for _, w := range waiting {
		if err := q.def.refuses(w.want); err != nil {
			w.answer(Drawn{}, err)
		} else if drawn := (Drawn{}); s.takeHeld(q, w.want, &drawn) {
			w.answer(drawn, nil)
		} else if remaining == 0 || w.want.Size-remaining > q.held.within(q.bounds) {
			w.answer(Drawn{}, q.def.exhausted())
		} else {
			q.waiters = append(q.waiters, w)
		}
	}
}

func (s *Sequences) leaseFailed(q *sequence, err error) {
	if backends.KindOf(err) != backends.KindTryAgain {
		if errors.Is(err, errDropped) || errors.Is(err, ErrNoSuchKey) {
			q.dropped = true
			q.held.clear()
		}
		s.answerAll(q, err)
		return
	}
	// Old numbers are better than none, and the next attempt comes when a little more is used.
	q.bounds.above = -1
	q.lowWater = q.held.count - q.held.count/64
	s.answerAll(q, err)
}

// answerAll ends every wait: from memory where that is possible, and else with err.
func (s *Sequences) answerAll(q *sequence, err error) {
	for _, w := range q.waiters {
		if drawn := (Drawn{}); s.drawHeld(q, w.want, &drawn) {
			w.answer(drawn, nil)
		} else {
			w.answer(Drawn{}, err)
		}
	}
	q.waiters = nil
}
