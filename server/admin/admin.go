// Package admin serves a node's probes, metrics and status page over HTTP.
package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
)

// Report is a snapshot of a node.
type Report struct{}

// Options connect the HTTP server to the node.
type Options struct {
	Ready     func() bool
	Report    func(context.Context) Report
	Authorize func(user, password string) bool // nil if there is no password
	Log       *zap.Logger
}

// Server answers the HTTP requests of one node.
type Server struct{ options Options }

// New returns a server that is not listening yet.
func New(options Options) *Server { return &Server{options: options} }

// ObserveCommit records how long one commit to the store took.
func (s *Server) ObserveCommit(time.Duration) {}

// Serve answers on listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.options.Ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
