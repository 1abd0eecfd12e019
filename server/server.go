package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// Options says where to listen.
type Options struct {
	Address  string      // TCP; empty for none
	TLS      *tls.Config // for the TCP address; nil for none
	UnixPath string      // empty for none
	Limits   Limits
	Log      *zap.Logger
}

// Stats is what a server has done since it started.
type Stats struct {
	Connections    int   // open now
	MaxConnections int   // the limit on those
	BufferedBytes  int64 // held for them now
	Accepted       int64
	Rejected       int64 // at the connection limit
	Dropped        int64 // for unread replies, memory, a missing AUTH or a drain that took too long
	Commands       int64
	ProtocolErrors int64
	Panics         int64
}

// Server owns the listeners and their connections.
type Server struct {
	limits    Limits
	log       *zap.Logger
	listeners []listener
	budget    budget
	ctx       context.Context // the lifetime of every command
	cancel    context.CancelFunc
	running   sync.WaitGroup

	rejected, dropped, protocolErrors, panics atomic.Int64

	mu           sync.Mutex
	conns        map[*conn]struct{}
	accepted     int64
	pastCommands int64 // of closed connections
	stopping     bool
}

// Listen binds the addresses. Clients that connect wait until Start.
func Listen(options Options) (*Server, error) {
	s := &Server{limits: options.Limits.withDefaults(), log: options.Log, conns: map[*conn]struct{}{}}
	s.budget.limit, s.budget.exceeded = s.limits.BudgetBytes, s.reclaim
	s.ctx, s.cancel = context.WithCancel(context.Background()) //nolint:gosec // Shutdown cancels it
	if err := s.bind(options); err != nil {
		return nil, errors.Join(err, s.Shutdown(s.ctx))
	}
	return s, nil
}

// Addr returns the TCP address, or without one the Unix socket's.
func (s *Server) Addr() net.Addr { return s.listeners[0].Addr() }

// Start accepts connections in the background until Shutdown.
func (s *Server) Start(handler Handler) {
	for _, l := range s.listeners {
		s.running.Go(func() { s.accept(l, handler) })
	}
}

func (s *Server) accept(l listener, handler Handler) {
	const retryAfter = 100 * time.Millisecond
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Error("cannot accept a connection", zap.Error(err))
			time.Sleep(retryAfter)
			continue
		}
		c, err := s.newConn(socket, l.tls)
		if err == nil && s.admit(c) {
			s.running.Go(func() { c.run(handler) })
			continue
		}
		if l.tls == nil {
			_, _ = socket.Write([]byte("-ERR max number of clients reached\r\n")) // a new socket has room for it
		}
		_ = socket.Close()
	}
}

func (s *Server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) >= s.limits.Connections {
		s.rejected.Add(1)
		return false
	}
	s.accepted++
	c.id = s.accepted
	c.stopping.Store(s.stopping)
	s.conns[c] = struct{}{}
	return true
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pastCommands += c.commands.Load()
	delete(s.conns, c)
}

// reclaim drops the connections that hold the most, until the rest fit the budget.
func (s *Server) reclaim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.budget.spent() {
		var largest *conn
		var most int64
		for c := range s.conns {
			if held := c.account.balance(); held > most {
				largest, most = c, held
			}
		}
		if largest == nil {
			return
		}
		largest.abort(errBudget)
	}
}

// Shutdown stops accepting and reading, and returns when every command that was read is answered
// and no handler runs. If ctx ends first, it drops the connections that are left and says so.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.cancel()
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.stopEach((*conn).stop)
	left := make(chan int, 1)
	spare := context.AfterFunc(ctx, func() {
		s.cancel()
		left <- s.stopEach(func(c *conn) { c.abort(errStopping) })
	})
	s.running.Wait()
	if spare() {
		return nil
	}
	if n := <-left; n > 0 {
		return fmt.Errorf("dropped %d connections that had not drained: %w", n, ctx.Err())
	}
	return nil
}

func (s *Server) stopEach(stop func(*conn)) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopping = true
	for c := range s.conns {
		stop(c)
	}
	return len(s.conns)
}

// Stats returns the counters.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{
		Connections: len(s.conns), MaxConnections: s.limits.Connections, BufferedBytes: s.budget.used.Load(),
		Accepted: s.accepted, Rejected: s.rejected.Load(), Dropped: s.dropped.Load(),
		Commands: s.pastCommands, ProtocolErrors: s.protocolErrors.Load(), Panics: s.panics.Load(),
	}
	for c := range s.conns {
		stats.Commands += c.commands.Load()
	}
	return stats
}
