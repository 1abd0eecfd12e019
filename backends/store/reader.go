package store

import (
	"context"
	"database/sql"
	"sync"
)

// reader is the connections for reads outside a transaction. It keeps the first
// queries that it sees prepared, since SQLite takes longer to plan one than to run it.
type reader struct {
	*sql.DB
	maxPrepared int

	mu       sync.Mutex
	prepared map[string]*sql.Stmt // closed with the connections
}

func newReader(pool *sql.DB, maxPrepared int) *reader {
	return &reader{DB: pool, maxPrepared: maxPrepared, prepared: map[string]*sql.Stmt{}}
}

func (r *reader) query(ctx context.Context, query string, args []Value) (*sql.Rows, error) {
	r.mu.Lock()
	statement, full := r.prepared[query], len(r.prepared) >= r.maxPrepared
	r.mu.Unlock()
	if statement == nil && full {
		return r.QueryContext(ctx, query, bind(args)...)
	}
	if statement == nil {
		var err error
		if statement, err = r.prepare(ctx, query); err != nil {
			return nil, err
		}
	}
	return statement.QueryContext(ctx, bind(args)...)
}

func (r *reader) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	statement, err := r.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.prepared[query]; earlier != nil {
		return earlier, statement.Close()
	}
	r.prepared[query] = statement
	return statement, nil
}
