package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"
)

var (
	errStopping = errors.New("the server is stopping")
	errUnread   = errors.New("it does not read its replies")
	errNoAuth   = errors.New("it did not authenticate in time")
	errBudget   = errors.New("it holds the most memory, and the total for connections is used up")
)

// conn is one client. But for stop and abort, only its own goroutine touches it.
type conn struct {
	server  *Server
	id      int64
	socket  net.Conn
	secure  *tls.Conn     // nil without TLS
	stream  io.ReadWriter // secure, or else the outbox
	outbox  outbox
	account account
	session Session
	reader  reader
	out     []byte

	charged int   // the part of the account that is not backlog
	active  bool  // something has arrived since the last deadline
	deafAt  int64 // outbox.sent when the client was last found not to read

	commands          atomic.Int64
	stopping, aborted atomic.Bool
}

// converse reads and answers until the connection is to end, and returns why.
func (c *conn) converse() error {
	trusted := time.Now()
	if err := c.handshake(); err != nil {
		return err
	}
	for {
		if c.session.Authenticated() {
			trusted = time.Now()
		} else if time.Since(trusted) > c.server.limits.AuthTime {
			return errNoAuth
		}
		if err := c.listen(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

func (c *conn) handshake() error {
	if c.secure == nil {
		return nil
	}
	if err := c.readUntil(time.Now().Add(c.server.limits.AuthTime)); err != nil {
		return err
	}
	return c.secure.HandshakeContext(c.server.ctx)
}

// listen serves a busy connection for restAfter, so that no single read needs a timer.
// A quiet one gives up its buffers and waits for one read, with no timer at all.
func (c *conn) listen() error {
	busy := c.active
	c.active = false
	var deadline time.Time
	if busy || !c.session.Authenticated() {
		deadline = time.Now().Add(restAfter)
	}
	switch err := c.readUntil(deadline); {
	case err != nil:
		return err
	case !busy:
		c.rest()
		return c.readOnce()
	case c.secure == nil:
		return c.outbox.direct.pump(c)
	default:
		return c.pump()
	}
}

// readUntil looks at the flag after it sets the deadline, and stop does the reverse, so no stop is missed.
func (c *conn) readUntil(deadline time.Time) error {
	err := c.socket.SetReadDeadline(deadline)
	if c.stopping.Load() {
		return errStopping
	}
	return err
}

func (c *conn) pump() error {
	for {
		if err := c.readOnce(); err != nil {
			return err
		}
	}
}

func (c *conn) readOnce() error {
	n, err := c.stream.Read(c.reader.space())
	if n > 0 {
		if err := c.received(n); err != nil {
			return err
		}
	}
	return err
}

// received answers what n more bytes complete, with one write.
func (c *conn) received(n int) error {
	c.active = true
	c.reader.end += n
	err := c.answer()
	var flushErr error
	c.out, flushErr = c.Flush(c.out)
	if c.server.budget.tight() {
		c.rest()
	}
	c.charge(c.size())
	switch {
	case err != nil:
		return err
	case c.stopping.Load():
		return errStopping
	default:
		return flushErr
	}
}

func (c *conn) answer() error {
	for c.reader.start < c.reader.end {
		limits := userLimits
		if !c.session.Authenticated() {
			limits = strangerLimits
		}
		requests, malformed := c.reader.next(limits)
		if err := c.serve(requests); err != nil {
			return err
		}
		if malformed != nil {
			c.server.protocolErrors.Add(1)
			c.out = redcon.AppendError(c.out, "ERR "+malformed.Error())
			return malformed
		}
		if len(requests) < limits.batch {
			break
		}
	}
	return nil
}

func (c *conn) serve(requests []Request) (err error) {
	count := 0
	for i := range requests {
		count += requests[i].Repeat
	}
	c.commands.Add(int64(count))
	c.out, err = c.session.Serve(requests, c.out)
	return err
}

// Flush implements Link.
func (c *conn) Flush(out []byte) ([]byte, error) {
	if len(out) == 0 {
		return out, nil
	}
	_, err := c.stream.Write(out)
	if c.out = out[:0]; cap(out) > keptBytes {
		c.out = nil
	}
	if err == nil && c.outbox.backlog.Load() > 0 {
		err = c.keepPace()
	}
	if c.aborted.Load() {
		err = net.ErrClosed
	}
	return c.out, err
}

// keepPace holds back a connection whose client reads slowly, but not one whose
// client reads only when it has written everything: that would be a deadlock.
func (c *conn) keepPace() error {
	limit := c.server.limits.UnreadBytes
	if !c.session.Authenticated() {
		limit = MaxStrangerBytes
	}
	if c.deafAt != c.outbox.sent.Load() && !c.outbox.await(paceBytes, paceTime) {
		c.deafAt = c.outbox.sent.Load()
	}
	if c.outbox.await(limit, stallTime) {
		return nil
	}
	if c.outbox.failure() == nil {
		c.abort(errUnread)
	}
	return net.ErrClosed
}

// Peer implements Link.
func (c *conn) Peer() Peer {
	return Peer{ID: c.id, Remote: c.socket.RemoteAddr().String(), Local: c.socket.LocalAddr().String()}
}

func (c *conn) rest() {
	c.reader.shrink()
	c.session.Rest()
	c.out = nil
	c.charge(c.size())
}

func (c *conn) size() int { return c.reader.size() + cap(c.out) + c.session.Size() }

func (c *conn) charge(held int) {
	if held != c.charged {
		c.account.add(int64(held - c.charged))
		c.charged = held
	}
}
