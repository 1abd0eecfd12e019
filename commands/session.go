package commands

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"idmint/backends"
	"idmint/server"
)

const (
	// flushBytes is how many bytes of replies are worth a write of their own.
	flushBytes = 128 << 10
	// warmDepth is the shortest pipeline that gains from Command.Warm.
	warmDepth = 4
)

var errNoAuth = backends.Refusal("NOAUTH", "Authentication required.")

// session is one connection's state.
type session struct {
	table  *Table
	ctx    context.Context // the lifetime of every command
	link   server.Link
	opened time.Time

	user  *User // nil before AUTH
	resp3 bool
	label label // guarded by the table's lock
	multi transaction

	step, doomedStep int64 // counts dispatches; a MULTI at doomedStep cannot be executed

	call   Call  // used again for every command; its out is the connection's buffer
	recent *row  // the last command looked up
	ended  error // why nothing more may run
}

// Open implements server.Handler.
func (t *Table) Open(ctx context.Context, link server.Link) server.Session {
	s := &session{table: t, ctx: ctx, link: link, opened: time.Now(), recent: t.rows[0]}
	s.call.session = s
	s.reset()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions[s] = struct{}{}
	return s
}

func (s *session) reset() {
	s.multi, s.resp3 = transaction{}, false
	s.relabel(func(l *label) { l.name = "" })
	if len(s.table.logins) == 0 {
		s.become(openUser)
	} else {
		s.become(nil)
	}
}

func (s *session) Close() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	delete(s.table.sessions, s)
}

func (s *session) Authenticated() bool { return s.user != nil }

func (s *session) Rest() {
	s.call = Call{session: s}
	if !s.multi.open {
		s.multi = transaction{}
	}
}

func (s *session) Size() int {
	return s.multi.size() + cap(s.call.IDs)*int(unsafe.Sizeof(int64(0))) + cap(s.call.Ranges)*int(unsafe.Sizeof(backends.Range{}))
}

func (s *session) Serve(requests []server.Request, out []byte) ([]byte, error) {
	s.call.out = out
	s.serve(requests)
	out, s.call.out, s.call.Args = s.call.out, nil, nil
	return out, s.ended
}

func (s *session) serve(requests []server.Request) {
	if len(requests) >= warmDepth {
		if r, _ := s.find(requests[0].Args); r != nil && r.Warm != nil {
			r.Warm(requests)
		}
	}
	for len(requests) > 0 && s.ended == nil {
		s.step++
		switch r, err := s.admit(requests[0].Args); {
		case err != nil:
			requests = s.refuse(r, requests, err)
		case s.multi.open && !r.immediate:
			requests = s.enqueue(requests)
		case r.Stretch != nil:
			requests = s.stretch(r, requests)
		default:
			requests = s.dispatch(r, requests)
		}
		if len(s.call.out) > flushBytes {
			s.flush()
		}
	}
}

// dispatch answers some of the leading requests, or of their repeats, and returns what is left.
func (s *session) dispatch(r *row, requests []server.Request) []server.Request {
	if rest, answered := s.tryLeading(r, requests); answered {
		return rest
	}
	if r.Waits {
		if s.flush(); s.ended != nil {
			return nil
		}
		if n := s.overlapping(r, requests); n > 1 {
			return requests[s.overlap(r, requests[:n]):]
		}
	}
	return advance(requests, s.call.run(r, requests[0]))
}

// tryLeading answers from memory for as long as the requests are spelled and sized as the first,
// which was admitted: only their keys are left to check.
func (s *session) tryLeading(r *row, requests []server.Request) (rest []server.Request, answered bool) {
	if r.Try == nil {
		return requests, false
	}
	defer s.call.finish()
	first := requests[0].Args
	for s.call.begin(requests[0], r.Draws); s.call.attempt(r); s.call.begin(requests[0], r.Draws) {
		answered = true
		if requests = advance(requests, s.call.Repeat); len(requests) == 0 || len(s.call.out) > flushBytes {
			break
		}
		if next := requests[0].Args; len(next) != len(first) || string(next[0]) != string(first[0]) || s.admitKeys(r, next) != nil {
			break
		}
	}
	return requests, answered
}

// advance takes answered repeats off the first request.
func advance(requests []server.Request, answered int) []server.Request {
	if requests[0].Repeat -= answered; requests[0].Repeat == 0 {
		return requests[1:]
	}
	return requests
}

func (s *session) flush() {
	out := s.call.out
	s.call.out = nil // so that a large buffer is free while Flush waits for the client
	var err error
	if s.call.out, err = s.link.Flush(out); err != nil {
		s.ended = err
	}
}

// admit finds the command and makes every check that comes before its handler, in Redis's order.
func (s *session) admit(args [][]byte) (*row, error) {
	r, err := s.find(args)
	switch {
	case err != nil:
		return nil, err
	case !r.accepts(len(args)):
		return r, ErrArity(r.path)
	case r.Role == Anyone:
		return r, nil
	case s.user == nil:
		return r, errNoAuth
	case !s.user.Role.includes(r.Role):
		return r, backends.Refusal("NOPERM", fmt.Sprintf("this user has no permissions to run the '%s' command; it needs the %s role", r.path, r.Role))
	}
	return r, s.admitKeys(r, args)
}

func (s *session) admitKeys(r *row, args [][]byte) error {
	for _, key := range r.keys(args) {
		if len(key) > backends.MaxNameBytes {
			return checkLength(key, "key")
		}
		if !s.user.mayUse(key) {
			return errKeyDenied
		}
	}
	return nil
}

func (s *session) find(args [][]byte) (*row, error) {
	if !isKeyword(args[0], s.recent.Name) {
		r := lookUp(s.table.byName, args[0])
		if r == nil {
			return nil, errUnknownCommand(args)
		}
		s.recent = r
	}
	if s.recent.subs == nil || len(args) == 1 {
		return s.recent, nil
	}
	if sub := lookUp(s.recent.byName, args[1]); sub != nil {
		return sub, nil
	}
	return nil, fmt.Errorf("unknown subcommand '%s'. Try %s HELP.", clip(args[1], echoBytes), s.recent.Name) //nolint:staticcheck,revive // Redis's text
}

// refuse answers a request that was not admitted, which spoils an open transaction.
func (s *session) refuse(r *row, requests []server.Request, err error) []server.Request {
	s.multi.spoil()
	if r != nil && r.Name == "EXEC" {
		s.multi.reset()
		err = abortedBy(err)
	}
	s.call.begin(requests[0], true)
	s.call.Fail(err)
	return requests[1:]
}
