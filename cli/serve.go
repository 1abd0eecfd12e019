package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"idmint/conf"
	"idmint/server/admin"
)

type serveCommand struct{ conf.Settings }

// Run serves until ctx ends. It stops the parts in the reverse order of their start.
func (c *serveCommand) Run(ctx context.Context, log *zap.Logger) (err error) {
	var p parts
	var serving atomic.Bool
	http := admin.New(admin.Options{
		Ready:     func() bool { return serving.Load() && ctx.Err() == nil && p.node.Ready() },
		Report:    p.report,
		Authorize: p.maySeeReport,
		Log:       log,
	})
	if err := p.build(ctx, &c.Settings, http.ObserveCommit, log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()

	failed := make(chan error, 1)
	probes := newTasks(failed)
	defer probes.stop()
	if c.HTTP != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.HTTP)
		if err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		probes.start(func(ctx context.Context) error { return http.Serve(ctx, listener) })
	}
	stop := p.run(failed)
	defer stop()

	// Clients wait in the listener's backlog until the node is ready, unless the store is away.
	select {
	case <-p.node.Settled():
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
	if err := p.peers.Poll(ctx); err != nil {
		return err
	}
	p.server.Start(p.table)
	serving.Store(true)
	log.Info("listening", zap.Stringer("address", p.server.Addr()), zap.String("http", c.HTTP), zap.String("data_dir", c.DataDir),
		zap.String("store", p.node.Store().Health().Kind), zap.String("node", p.node.ID()), zap.String("version", version()))

	select {
	case err = <-failed:
	case <-ctx.Done():
		log.Info("stopping", zap.Duration("drain_delay", c.DrainDelay))
		time.Sleep(c.DrainDelay)
	}
	return err
}
