package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"go.uber.org/zap"
)

// longAgo is a deadline that wakes whoever waits on the socket.
var longAgo = time.Unix(1, 0)

func (s *Server) newConn(socket net.Conn, config *tls.Config) (*conn, error) {
	direct, err := newDirectSocket(socket)
	if err != nil {
		return nil, err
	}
	c := &conn{server: s, socket: socket, account: account{budget: &s.budget}, deafAt: -1}
	c.outbox = outbox{Conn: socket, direct: direct, account: &c.account, progress: make(chan struct{}, 1)}
	c.stream = &c.outbox
	if config != nil {
		c.secure = tls.Server(&c.outbox, config)
		c.stream = c.secure
	}
	return c, nil
}

// run is the connection's goroutine.
func (c *conn) run(handler Handler) {
	defer c.close()
	defer func() {
		if cause := recover(); cause != nil {
			c.server.panics.Add(1)
			c.server.log.Error("a command panicked, so its connection is closed", zap.Any("panic", cause), zap.Stack("stack"))
		}
	}()
	c.session = handler.Open(c.server.ctx, c)
	defer c.session.Close()
	if err := c.converse(); errors.Is(err, errNoAuth) {
		c.abort(err)
	}
}

// stop has the connection answer what it has read, and end.
func (c *conn) stop() {
	c.stopping.Store(true)
	_ = c.socket.SetReadDeadline(longAgo) // it fails only on a closed socket
}

// abort has the connection end without its replies. Unlike closing the socket, it never waits.
func (c *conn) abort(reason error) {
	if c.aborted.Swap(true) {
		return
	}
	c.account.close()
	c.stop()
	_ = c.socket.SetWriteDeadline(longAgo)
	c.server.dropped.Add(1)
	c.server.log.Warn("dropped a client", zap.Stringer("client", c.socket.RemoteAddr()), zap.Error(reason))
}

func (c *conn) close() {
	c.session, c.reader, c.out = nil, reader{}, nil
	c.charge(0)
	if c.secure != nil {
		_ = c.secure.CloseWrite() // there is nothing to say after a failed handshake
	}
	c.outbox.end()
	c.linger()
	_ = c.socket.Close()
	c.outbox.sender.Wait()
	c.account.close()
	c.server.forget(c)
}

// linger lets the replies arrive. Closing a socket with input unread would reset it and destroy
// them, and a client that writes first does not read until its input is taken; so that is discarded.
func (c *conn) linger() {
	undelivered := func() int64 { return c.outbox.backlog.Load() + int64(c.outbox.direct.unacknowledged()) }
	left, progressed := undelivered(), time.Now()
	for !c.aborted.Load() && time.Since(progressed) < stallTime {
		_ = c.socket.SetReadDeadline(time.Now().Add(quietTime))
		discarded, err := io.Copy(io.Discard, c.socket)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			c.outbox.await(0, stallTime)
			return
		}
		switch now := undelivered(); {
		case now == 0 && discarded == 0:
			return
		case now < left, now > 0 && discarded > 0 && c.stopping.Load():
			left, progressed = now, time.Now()
		}
	}
}
