package link

import (
	"bytes"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

// The statements at which a transaction can be caught.
const (
	Lock   = "FOR UPDATE"
	Commit = "COMMIT"
)

const catchTimeout = 30 * time.Second

type trap struct {
	statement, subject []byte
	caught             chan *Statement
}

// Statement is a request that the link holds back until the test decides its fate.
type Statement struct {
	link    *Link
	forward chan bool
	done    chan struct{}
}

// Catch arms the link for the next such statement in a transaction that names subject.
// The function that it returns waits for that statement.
func (l *Link) Catch(t testing.TB, statement, subject string) (wait func() *Statement) {
	armed := &trap{[]byte(statement), []byte(subject), make(chan *Statement, 1)}
	l.change(func() { l.trap = armed })
	return func() *Statement {
		t.Helper()
		select {
		case caught := <-armed.caught:
			return caught
		case <-time.After(catchTimeout):
			t.Fatalf("no %s for %q came within %v", statement, subject, catchTimeout)
			return nil
		}
	}
}

// Pass sends the statement on.
func (s *Statement) Pass() { s.decide(true) }

// CutBefore ends the connection, so that the database never sees the statement.
func (s *Statement) CutBefore() { s.decide(false) }

// CutAfter sends the statement on and ends the link's connections, so that the node never sees the answer.
func (s *Statement) CutAfter(t testing.TB) {
	t.Helper()
	s.link.change(func() { s.link.blocked[answers] = true })
	s.Pass()
	s.link.Switch(t, s.link.proxy.Upstream)
	s.link.Heal()
}

func (s *Statement) decide(forward bool) {
	s.forward <- forward
	<-s.done
}

// obey waits for the test's decision, and reports whether the connection goes on.
func (s *Statement) obey(stub *toxics.ToxicStub, chunk *stream.StreamChunk) bool {
	defer close(s.done)
	forward := <-s.forward
	if forward {
		deliver(stub, chunk)
	}
	return forward
}

// watcher follows one connection's transactions.
type watcher struct {
	named *trap // the trap whose subject the open transaction has named
}

func (w *watcher) inspect(l *Link, request []byte) *Statement {
	l.mu.Lock()
	defer l.mu.Unlock()
	armed := l.trap
	if armed == nil {
		return nil
	}
	if bytes.Contains(request, armed.subject) {
		w.named = armed
	}
	if w.named == armed && bytes.Contains(request, armed.statement) {
		l.trap = nil
		caught := &Statement{l, make(chan bool), make(chan struct{})}
		armed.caught <- caught
		return caught
	}
	if bytes.HasSuffix(request, []byte(Commit)) || bytes.HasSuffix(request, []byte("ROLLBACK")) {
		w.named = nil
	}
	return nil
}
