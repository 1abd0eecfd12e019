// Package mirror ties a node to its store and keeps second copies of the marks:
// the data directory's beside MySQL, and optionally a remote one. It repairs a store
// from them, and moves the embedded store into MySQL.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"idmint/backends"
	"idmint/backends/store"
)

// flushInterval gets a mark that is not urgent to the mirrors within a second.
const flushInterval = 400 * time.Millisecond

// Options say where a node's store and mirrors are, and what it expects to find.
type Options struct {
	DataDir     string
	MySQL       string // empty for the embedded store
	MirrorMySQL string // empty for no remote mirror
	ExpectID    string
	Lane        backends.Lane
	Store       store.Options
	Log         *zap.Logger
}

// Stores is a node's store with its mirrors.
type Stores struct {
	options Options
	dir     *directory
	serving *store.Store
	local   *backlog // nil on the embedded store
	remote  *remote  // nil without one
	bound   chan struct{}
	once    sync.Once
}

// Open locks the data directory. It does not reach for MySQL yet.
func Open(ctx context.Context, options Options) (_ *Stores, err error) {
	s := &Stores{options: options, bound: make(chan struct{})}
	embedded := options.Store
	if options.MySQL != "" {
		embedded.OnCommit = nil
	}
	if s.dir, err = openDirectory(ctx, options.DataDir, embedded); err != nil {
		return nil, err
	}
	s.serving = s.dir.store
	if options.MySQL != "" {
		if s.serving, err = store.OpenMySQL(options.MySQL, options.Store); err != nil {
			return nil, errors.Join(fmt.Errorf("--mysql: %w", err), s.dir.close())
		}
		s.local = newBacklog(s.dir.store.Overwrite)
	}
	if options.MirrorMySQL != "" {
		if s.remote, err = newRemote(options.MirrorMySQL, s.dir.store); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Serving returns the store itself.
func (s *Stores) Serving() *store.Store { return s.serving }

// Close closes the stores and unlocks the directory.
func (s *Stores) Close() error {
	var errs []error
	if s.local != nil {
		errs = append(errs, s.serving.Close())
	}
	if s.remote != nil {
		errs = append(errs, s.remote.store.Close())
	}
	return errors.Join(append(errs, s.dir.close())...)
}

// Record notes marks as this node last wrote them. Calls must come in the order of their commits.
func (s *Stores) Record(marks ...backends.Mark) {
	if len(marks) == 0 {
		return
	}
	if s.local != nil {
		s.local.record(marks)
	}
	if s.remote != nil {
		s.remote.record(marks)
	}
}

// Flush returns once all that was recorded is durable in the local mirror.
func (s *Stores) Flush(ctx context.Context) error {
	if s.local == nil {
		return nil
	}
	return unwritable(s.local.flush(ctx))
}

// Trouble returns an error while the local mirror is failing. A lease would then be made only to be thrown away.
func (s *Stores) Trouble() error {
	if s.local == nil {
		return nil
	}
	return unwritable(s.local.lastFailure())
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return backends.Unavailable(fmt.Errorf("the mirror in the data directory cannot be written: %w", err))
}

// Run writes the mirrors in the background until ctx ends, and then once more.
func (s *Stores) Run(ctx context.Context) {
	select {
	case <-s.bound:
	case <-ctx.Done():
		return
	}
	var writers sync.WaitGroup
	if s.remote != nil {
		writers.Go(func() { s.keepFlushing(ctx, "remote", s.remote.flush) })
	}
	if s.local != nil {
		s.keepFlushing(ctx, "local", s.local.flush)
	}
	writers.Wait()
}

func (s *Stores) keepFlushing(ctx context.Context, name string, flush func(context.Context) error) {
	log := s.options.Log.With(zap.String("mirror", name))
	var failing error
	for ctx.Err() == nil {
		err := flush(ctx)
		switch {
		case err != nil && failing == nil && ctx.Err() == nil:
			log.Error("the mirror is falling behind", zap.Error(err))
		case err == nil && failing != nil:
			log.Info("the mirror has caught up")
		}
		failing = err
		select {
		case <-time.After(flushInterval):
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*backends.Patience)
	defer cancel()
	if err := flush(last); err != nil {
		log.Warn("the mirror is left behind", zap.Error(err))
	}
}
