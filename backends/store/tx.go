package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"idmint/backends"
)

const (
	bulkPatience = 30 * time.Second
	// Someone wins every conflict, so a few attempts are enough.
	conflictAttempts   = 16
	disconnectAttempts = 2
)

// writer hands out connections that are inside a transaction.
type writer interface {
	begin(ctx context.Context) (session, error)
	close() error
}

type session interface {
	exec(ctx context.Context, query string, args []Value) (sql.Result, error)
	query(ctx context.Context, query string, args []Value) (*sql.Rows, error)
	// end rolls back unless the transaction committed, and gives the connection up.
	end(ctx context.Context, committed bool)
}

// Tx is a transaction. It reads what is committed, and holds its row locks to the end.
type Tx struct {
	ctx     context.Context //nolint:containedctx // one deadline covers all its statements
	store   *Store
	session session
	locked  map[backends.MarkID]*lockedMark
	saved   []*lockedMark
	wrote   bool
	missed  bool // a mark that it asked for was not there
}

// Update runs work in a transaction and returns nil once that is durable.
//
// It runs work again after a conflict or a lost connection, but never after COMMIT was
// sent: a commit whose answer was lost may have happened, so nobody may use what it reserved.
// An error of work's own rolls back and is returned as it is.
func (s *Store) Update(ctx context.Context, work func(*Tx) error) error {
	return s.updateWithin(ctx, backends.Patience, work)
}

// UpdateBulk is Update for work that no client waits for.
func (s *Store) UpdateBulk(ctx context.Context, work func(*Tx) error) error {
	return s.updateWithin(ctx, bulkPatience, work)
}

func (s *Store) updateWithin(ctx context.Context, patience time.Duration, work func(*Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	urgency, err := s.transact(ctx, work)
	if err == nil && urgency == backends.MirrorBeforeUse {
		return s.guard.Mirrored(ctx)
	}
	return err
}

// transact returns the highest urgency of the marks that it committed.
func (s *Store) transact(ctx context.Context, work func(*Tx) error) (backends.Urgency, error) {
	for attempt := 1; ; attempt++ {
		if err := s.guard.Admit(ctx); err != nil {
			return backends.Unchanged, err
		}
		urgency, err := s.attempt(ctx, work)
		cause, _ := causeOf(err)
		again := cause == causeConflict && attempt < conflictAttempts || cause == causeDisconnect && attempt < disconnectAttempts
		if !again {
			return urgency, err
		}
	}
}

func (s *Store) attempt(ctx context.Context, work func(*Tx) error) (backends.Urgency, error) {
	started := time.Now()
	session, err := s.writer.begin(ctx)
	if err != nil {
		return backends.Unchanged, s.failed(err)
	}
	committed := false
	defer func() { session.end(ctx, committed) }()

	tx := &Tx{ctx: ctx, store: s, session: session}
	if err := work(tx); err != nil {
		return backends.Unchanged, err
	}
	urgency, err := tx.writeMarks()
	// A mark may be missing because a restore is under way. Only the guard's commit can rule that out.
	if vouch := tx.missed && s.Shared(); err != nil || !tx.wrote && !vouch {
		return urgency, err
	}
	if err := s.guard.Commit(tx, tx.commit); err != nil {
		return urgency, err
	}
	committed = true
	s.health.committed(time.Since(started))
	return urgency, nil
}

func (tx *Tx) commit() error {
	if err := tx.ctx.Err(); err != nil {
		return tx.store.failed(err)
	}
	_, err := tx.Exec("COMMIT")
	// A conflict here is a cluster's certification saying no, which is final.
	if f, ok := errors.AsType[*failure](err); ok && f.cause != causeConflict {
		f.cause, f.err = causeInDoubt, fmt.Errorf("a commit was not confirmed: %w", f.err)
	}
	return err
}

// Context returns the context that bounds the transaction.
func (tx *Tx) Context() context.Context { return tx.ctx }

// Exec runs a statement and returns how many rows it matched, changed or not.
func (tx *Tx) Exec(query string, args ...Value) (int64, error) {
	tx.wrote = true
	result, err := tx.session.exec(tx.ctx, query, args)
	if err != nil {
		return 0, tx.store.failed(err)
	}
	matched, err := result.RowsAffected()
	return matched, tx.store.failed(err)
}

// Query runs a SELECT and calls each for every row.
func (tx *Tx) Query(query string, each func(*sql.Rows) error, args ...Value) error {
	rows, err := tx.session.query(tx.ctx, query, args)
	return tx.store.eachRow(rows, err, each)
}

// ExecRows runs "head (?,?),(?,?)... tail" over values, in as many statements as suit the
// database, and returns how many rows they matched.
func (tx *Tx) ExecRows(head string, columns int, values []Value, tail string) (int64, error) {
	var total int64
	for piece := range tx.store.dialect.statements(values, columns) {
		matched, err := tx.Exec(head+Placeholders(len(piece)/columns, columns)+tail, piece...)
		if err != nil {
			return total, err
		}
		total += matched
	}
	return total, nil
}

// QueryIn runs "head (?,?,...) tail" over values, in as many statements as suit the database.
func (tx *Tx) QueryIn(head string, values []Value, tail string, each func(*sql.Rows) error) error {
	return queryIn(tx.store.dialect, head, values, tail, func(query string, args []Value) error {
		return tx.Query(query, each, args...)
	})
}

// QueryIn is Tx.QueryIn outside a transaction.
func (s *Store) QueryIn(ctx context.Context, head string, values []Value, tail string, each func(*sql.Rows) error) error {
	return queryIn(s.dialect, head, values, tail, func(query string, args []Value) error {
		return s.Query(ctx, query, each, args...)
	})
}

func queryIn(dialect *Dialect, head string, values []Value, tail string, run func(string, []Value) error) error {
	for piece := range dialect.statements(values, 1) {
		if err := run(head+Placeholders(1, len(piece))+tail, piece); err != nil {
			return err
		}
	}
	return nil
}
