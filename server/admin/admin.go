// Package admin serves a node's probes, metrics and status page over HTTP.
package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
)

const (
	reportTimeout  = time.Second // a scrape must succeed in an outage, when it matters most
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
)

// Options connect the HTTP server to the node.
type Options struct {
	Ready     func() bool
	Report    func(context.Context) Report
	Authorize func(user, password string) bool // gets empty texts if the request has no login
	Log       *zap.Logger
}

// Server answers the HTTP requests of one node.
type Server struct {
	options Options
	commits prometheus.Histogram
	reports singleflight.Group
}

// New returns a server that is not listening yet.
func New(options Options) *Server { return &Server{options: options, commits: newCommitHistogram()} }

// ObserveCommit records how long one commit to the store took.
func (s *Server) ObserveCommit(took time.Duration) { s.commits.Observe(took.Seconds()) }

// Serve answers on listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:     s.routes(),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       zap.NewStdLog(s.options.Log),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	metrics := promhttp.HandlerFor(s.newRegistry(), promhttp.HandlerOpts{ErrorLog: zap.NewStdLog(s.options.Log)})
	routes := http.NewServeMux()
	routes.Handle("GET /healthz", probe(func() bool { return true }))
	routes.Handle("GET /readyz", probe(s.options.Ready))
	routes.Handle("GET /metrics", s.guard(metrics))
	routes.Handle("GET /{$}", s.guard(http.HandlerFunc(s.servePage)))
	return routes
}

func probe(ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, "not ready: waiting for the store, or stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

// guard asks for the password before anything that shows the names of keys.
func (s *Server) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if !s.options.Authorize(user, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="idmint", charset="UTF-8"`)
			http.Error(w, `log in as "default" with the server's password, or as a user without prefixes`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// report takes a snapshot. Requests that overlap share one, so they cannot crowd the store.
func (s *Server) report() Report {
	report, _, _ := s.reports.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
		defer cancel()
		return s.options.Report(ctx).bounded(), nil
	})
	return report.(Report)
}
