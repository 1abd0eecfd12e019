package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqliteReaders      = 4
	preparedStatements = 512

	readerPragmas = "_pragma=busy_timeout(1500)&_pragma=query_only(1)&_pragma=cache_size(-16384)"
	writerPragmas = "_pragma=busy_timeout(1500)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(1)&_pragma=cache_size(-65536)&_pragma=journal_size_limit(67108864)" +
		"&_pragma=temp_store(MEMORY)&_pragma=wal_autocheckpoint(4096)"
)

var sqliteDialect = &Dialect{
	InsertIgnore: "INSERT OR IGNORE",
	NowMillis:    "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	name:         "sqlite",
	statementLen: 32, // few shapes, so they stay prepared
	onDuplicate:  func(key string) string { return " ON CONFLICT (" + key + ") DO UPDATE SET " },
	newValue:     func(column string) string { return "excluded." + column },
	create:       createInSQLite,
	explain:      explainSQLite,
}

// OpenSQLite returns the store in the file at path, which it creates for its owner alone.
// The caller keeps other processes away from the file.
func OpenSQLite(ctx context.Context, path string, options Options) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Closing a file drops this process's locks on it, so only a new one is opened here.
	if file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil { //nolint:gosec // the operator's own path
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	uri := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?"

	writer, err := openSQLiteWriter(ctx, uri+writerPragmas)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	reader, err := sql.Open("sqlite", uri+readerPragmas)
	if err != nil {
		return nil, errors.Join(err, writer.close())
	}
	reader.SetMaxOpenConns(sqliteReaders)
	reader.SetMaxIdleConns(sqliteReaders)
	db := newDatabase(sqliteDialect, options)
	db.reader, db.writer = newReader(reader, preparedStatements), writer
	return db.handle(Unguarded{}), nil
}

// sqliteWriter is the one connection that writes. Transactions get it in the order
// in which they asked, so a bulk load cannot starve a lease.
type sqliteWriter struct {
	pool     *sql.DB
	conn     *sql.Conn
	turn     chan struct{}
	prepared map[string]*sql.Stmt
}

func openSQLiteWriter(ctx context.Context, uri string) (*sqliteWriter, error) {
	pool, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &sqliteWriter{pool, conn, make(chan struct{}, 1), map[string]*sql.Stmt{}}, nil
}

func (w *sqliteWriter) begin(ctx context.Context) (session, error) {
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if _, err := w.exec(ctx, "BEGIN IMMEDIATE", nil); err != nil {
		w.end(ctx, false)
		return nil, err
	}
	return w, nil
}

// Statements run to their end: watching the context would cost a goroutine each.
func (w *sqliteWriter) exec(ctx context.Context, query string, args []Value) (sql.Result, error) {
	statement, err := w.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.WithoutCancel(ctx), bind(args)...)
}

func (w *sqliteWriter) query(ctx context.Context, query string, args []Value) (*sql.Rows, error) {
	statement, err := w.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.WithoutCancel(ctx), bind(args)...)
}

func (w *sqliteWriter) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if statement, ok := w.prepared[query]; ok {
		return statement, nil
	}
	if len(w.prepared) == preparedStatements {
		w.forgetStatements()
	}
	statement, err := w.conn.PrepareContext(ctx, query) //nolint:sqlclosecheck // forgetStatements closes it
	if err == nil {
		w.prepared[query] = statement
	}
	return statement, err
}

func (w *sqliteWriter) forgetStatements() {
	for _, statement := range w.prepared {
		_ = statement.Close()
	}
	clear(w.prepared)
}

func (w *sqliteWriter) end(ctx context.Context, committed bool) {
	if !committed {
		// This fails when SQLite has rolled back by itself, as on a full disk.
		_, _ = w.exec(context.WithoutCancel(ctx), "ROLLBACK", nil)
	}
	<-w.turn
}

func (w *sqliteWriter) close() error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.forgetStatements()
	_ = w.conn.Close() // fails only if it is closed already
	return w.pool.Close()
}

func createInSQLite(t table) []string {
	layout := " WITHOUT ROWID"
	if t.wideRows {
		layout = ""
	}
	statements := []string{"CREATE TABLE IF NOT EXISTS " + t.name + " (" + t.columns + ")" + layout}
	for _, index := range slices.Concat(t.indexes, t.sparse) {
		name := t.name + "_by_" + strings.ReplaceAll(strings.ReplaceAll(index, " ", ""), ",", "_")
		statement := "CREATE INDEX IF NOT EXISTS " + name + " ON " + t.name + " (" + index + ")"
		if slices.Contains(t.sparse, index) {
			statement += " WHERE " + index + " > 0"
		}
		statements = append(statements, statement)
	}
	return statements
}

func explainSQLite(err error) *failure {
	if reported, ok := errors.AsType[*sqlite.Error](err); ok {
		switch {
		case reported.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY || reported.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE:
			return &failure{causeConflict, err}
		case strings.Contains(reported.Error(), "no such table"):
			return &failure{causeMissingTable, err}
		}
	}
	return &failure{causeOther, err}
}
