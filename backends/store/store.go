// Package store keeps marks, heartbeats and coupons in SQLite or MySQL.
//
// Correctness rests on row locks and compare-and-set alone, never on gap or advisory locks.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"idmint/backends"
)

// Options are the settings that both kinds of store take.
type Options struct {
	// AllowLossy accepts a MySQL server that does not flush its log at each commit.
	AllowLossy bool
	// OnCommit, if set, is told how long each committed transaction took.
	OnCommit func(time.Duration)
}

// Guard protects a node's requests from a store that is down or has lost commits.
type Guard interface {
	// Admit returns nil when a request may go to the store.
	Admit(ctx context.Context) error
	// Verify sees the marks that a transaction has just locked.
	Verify(ctx context.Context, locked []*backends.Mark) error
	// Commit has the last word in a transaction that wrote, and calls commit to end it.
	Commit(tx *Tx, commit func() error) error
	// Mirrored returns once the marks committed so far are in the mirror.
	Mirrored(ctx context.Context) error
}

// Unguarded is the Guard of a store that no node serves from.
type Unguarded struct{}

// Admit admits every request.
func (Unguarded) Admit(context.Context) error { return nil }

// Verify accepts every mark.
func (Unguarded) Verify(context.Context, []*backends.Mark) error { return nil }

// Commit commits.
func (Unguarded) Commit(_ *Tx, commit func() error) error { return commit() }

// Mirrored has nothing to wait for.
func (Unguarded) Mirrored(context.Context) error { return nil }

// database is what all handles on one store share.
type database struct {
	dialect       *Dialect
	reader        *reader
	writer        writer
	health        healthLog
	serverChanges atomic.Uint64
	lastListing   atomic.Int64
	isolatedTurns chan struct{}
}

func newDatabase(dialect *Dialect, options Options) *database {
	return &database{dialect: dialect, health: healthLog{onCommit: options.OnCommit}, isolatedTurns: make(chan struct{}, isolatedAtOnce)}
}

// Store is a handle on a store. It connects when it is first used.
type Store struct {
	*database
	guard Guard
	edits *Batcher[*editRequest]
}

func (d *database) handle(guard Guard) *Store {
	s := &Store{database: d, guard: guard}
	s.edits = NewBatcher(s, applyEdits)
	return s
}

// Guarded returns another handle on the same connections, whose requests pass through guard.
func (s *Store) Guarded(guard Guard) *Store { return s.handle(guard) }

// Dialect returns the clauses in which this store's SQL differs from the other kind's.
func (s *Store) Dialect() *Dialect { return s.dialect }

// Shared reports whether other nodes can use this store.
func (s *Store) Shared() bool { return s.dialect.shared }

// ServerChanges counts the connections that reached another server than the one before them.
func (s *Store) ServerChanges() uint64 { return s.serverChanges.Load() }

// Close closes the connections of every handle.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.close()) }

// Query runs a read outside any transaction and calls each for every row.
func (s *Store) Query(ctx context.Context, query string, each func(*sql.Rows) error, args ...Value) error {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	if err := s.guard.Admit(ctx); err != nil {
		return err
	}
	rows, err := s.reader.query(ctx, query, args)
	return s.eachRow(rows, err, each)
}

// eachRow returns an error of each as it is, and one of the database as a failure.
func (d *database) eachRow(rows *sql.Rows, err error, each func(*sql.Rows) error) error {
	if err != nil {
		return d.failed(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err reports it
	for rows.Next() {
		if err := each(rows); err != nil {
			if rows.Err() != nil {
				break
			}
			return err
		}
	}
	return d.failed(rows.Err())
}
