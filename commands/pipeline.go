package commands

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"idmint/server"
)

const (
	maxOverlap = 512 // requests of one connection that wait for the store at once
	maxChain   = 16  // of those, on one thing; their replies are held until the last has its own
)

func (c *Call) begin(request server.Request, asRun bool) {
	c.Args, c.Repeat, c.start = request.Args, 1, len(c.out)
	if asRun {
		c.Repeat = request.Repeat
	}
}

// try returns how many of the request's repeats could be answered without waiting.
func (c *Call) try(r *row, request server.Request) (answered int) {
	if r.Try == nil {
		return 0
	}
	defer c.finish()
	if c.begin(request, r.Draws); c.attempt(r) {
		return c.Repeat
	}
	return 0
}

func (c *Call) attempt(r *row) (answered bool) {
	if answered = r.Try(c); !answered {
		c.out = c.out[:c.start]
	}
	return answered
}

// run returns how many of the request's repeats it answered: at least one.
func (c *Call) run(r *row, request server.Request) (answered int) {
	defer c.finish()
	c.begin(request, r.Draws)
	if err := r.Run(c); err != nil {
		c.Fail(err)
	}
	return c.Repeat
}

// finish gives back what a large draw took.
func (c *Call) finish() {
	if c.large {
		c.large, c.IDs, c.Ranges = false, nil, nil
		<-c.session.table.largeDraws
	}
}

func (s *session) admitsAs(r *row, request server.Request) bool {
	found, err := s.admit(request.Args)
	return err == nil && found == r
}

// stretch hands the leading requests of one command to it together, and returns the others.
func (s *session) stretch(r *row, requests []server.Request) []server.Request {
	if s.flush(); s.ended != nil {
		return nil
	}
	var calls []*Call
	for len(requests) > 0 && len(calls) < maxStretch && s.admitsAs(r, requests[0]) {
		calls = append(calls, &Call{session: s, Args: requests[0].Args, Repeat: 1})
		requests = advance(requests, 1)
	}
	r.Stretch(calls)
	for _, c := range calls {
		s.call.out = append(s.call.out, c.out...)
	}
	return requests
}

// together is a Stretch: it parses each call, has the good ones served at once, and replies to each.
func together[R any](calls []*Call, serve func(context.Context, []R), parse func(*Call) (R, error), reply func(*Call, R) error) {
	var parsed []*Call
	var requests []R
	for _, c := range calls {
		if request, err := parse(c); err != nil {
			c.Fail(err)
		} else {
			parsed, requests = append(parsed, c), append(requests, request)
		}
	}
	serve(calls[0].Context(), requests)
	for i, c := range parsed {
		if err := reply(c, requests[i]); err != nil {
			c.Fail(err)
		}
	}
}

// overlapping returns how many of the leading requests may wait for the store together.
func (s *session) overlapping(r *row, requests []server.Request) int {
	if r.Overlap == nil {
		return 0
	}
	for n, request := range requests {
		counted := r.Draws && r.Arity < 0 && len(request.Args) > -r.Arity
		if n == maxOverlap || counted || !s.admitsAs(r, request) {
			return n
		}
	}
	return len(requests)
}

// overlap answers leading requests as if in order, and returns how many. Those that must wait form
// one chain for each thing that they work on; a chain runs in order, and the chains run at once.
func (s *session) overlap(r *row, requests []server.Request) (answered int) {
	calls := make([]Call, len(requests))
	var chains [][]int
	chainOf := map[string]int{}
	for i := range requests {
		calls[i].session = s
		subject := r.Overlap(requests[i].Args)
		chain, waiting := chainOf[subject]
		if !waiting {
			if requests[i].Repeat -= calls[i].try(r, requests[i]); requests[i].Repeat == 0 {
				continue
			}
			chain, chains = len(chains), append(chains, nil)
			chainOf[subject] = chain
		}
		if chains[chain] = append(chains[chain], i); len(chains[chain]) == maxChain {
			calls = calls[:i+1]
			break
		}
	}
	s.table.concurrently(len(chains), func(chain int) {
		for _, i := range chains[chain] {
			for requests[i].Repeat > 0 {
				requests[i].Repeat -= calls[i].run(r, requests[i])
			}
		}
	})
	for i := range calls {
		s.call.out = append(s.call.out, calls[i].out...)
	}
	return len(calls)
}

// concurrently does n jobs on this goroutine and as many helpers as are or become free.
// A job's panic is raised again here, where it costs only the connection.
func (t *Table) concurrently(n int, job func(i int)) {
	var next atomic.Int64
	var panicked atomic.Pointer[string]
	work := func(beforeJob func(left int)) {
		defer func() {
			if cause := recover(); cause != nil {
				panicked.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			beforeJob(n - i)
			job(i - 1)
		}
	}
	var helpers sync.WaitGroup
	hired := 0
	work(func(left int) {
		for ; hired < left && t.hireHelper(); hired++ {
			helpers.Go(func() { work(func(int) {}); <-t.helpers })
		}
	})
	helpers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
}

func (t *Table) hireHelper() bool {
	select {
	case t.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}
