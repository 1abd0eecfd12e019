package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"idmint/backends"
)

// ErrLossy refuses a server that can forget a commit that it has confirmed.
var ErrLossy = errors.New("MySQL's innodb_flush_log_at_trx_commit is not 1, so a crash can forget commits " +
	"and repeat IDs: set it to 1, or accept that with --allow-lossy-store")

const (
	poolSize = 24

	// The session is set after the DSN's own parameters, so it overrides them.
	commonSession = "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', " +
		"unique_checks = 1, sql_select_limit = 18446744073709551615, completion_type = 0, " +
		"innodb_lock_wait_timeout = 1, lock_wait_timeout = 5, net_read_timeout = 5, net_write_timeout = 5, "
	readerSession = commonSession + "autocommit = 1, wait_timeout = 120"
	readerIdle    = time.Minute
	// Without autocommit a transaction needs no BEGIN. The server drops one whose node has frozen after 5 s.
	writerSession = commonSession + "autocommit = 0, wait_timeout = 5"
	writerIdle    = 3 * time.Second
	// Each new connection checks the server again.
	connectionLifetime = 5 * time.Minute
)

var mysqlDialect = &Dialect{
	ForUpdate:    " FOR UPDATE",
	InsertIgnore: "INSERT IGNORE",
	NowMillis:    "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)",
	ByPrimaryKey: " FORCE INDEX (PRIMARY)",
	name:         "mysql",
	shared:       true,
	statementLen: 1024,
	onDuplicate:  func(string) string { return " ON DUPLICATE KEY UPDATE " },
	newValue:     func(column string) string { return "VALUES(" + column + ")" },
	create:       createInMySQL,
	explain:      explainMySQL,
}

// OpenMySQL returns the store in the database that a go-sql-driver DSN names.
func OpenMySQL(dsn string, options Options) (*Store, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil || config.DBName == "" {
		// The driver's message can quote the password.
		return nil, errors.New("a MySQL DSN must look like user:password@tcp(host:3306)/database")
	}
	config.InterpolateParams, config.ClientFoundRows, config.RejectReadOnly = true, true, true
	config.CheckConnLiveness, config.MultiStatements = true, false
	config.Timeout, config.ReadTimeout, config.WriteTimeout = backends.Patience, bulkPatience, bulkPatience
	config.Logger = &mysql.NopLogger{}
	if err := config.Apply(mysql.Charset("utf8mb4", "")); err != nil {
		return nil, err
	}
	dialer, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("the MySQL DSN: %w", err)
	}

	db := newDatabase(mysqlDialect, options)
	watch := &serverWatch{allowLossy: options.AllowLossy, changes: &db.serverChanges}
	pool := func(session string, idle time.Duration) *sql.DB {
		pool := sql.OpenDB(&mysqlConnector{dialer, session, watch})
		pool.SetMaxOpenConns(poolSize)
		pool.SetMaxIdleConns(poolSize)
		pool.SetConnMaxIdleTime(idle)
		pool.SetConnMaxLifetime(connectionLifetime)
		return pool
	}
	db.reader = newReader(pool(readerSession, readerIdle), 0)
	db.writer = mysqlWriter{pool(writerSession, writerIdle)}
	return db.handle(Unguarded{}), nil
}

type mysqlWriter struct{ pool *sql.DB }

func (w mysqlWriter) close() error { return w.pool.Close() }

func (w mysqlWriter) begin(ctx context.Context) (session, error) {
	conn, err := w.pool.Conn(ctx)
	return mysqlSession{conn}, err
}

// mysqlSession sends COMMIT as a statement, because sql.Tx would ignore the deadline.
type mysqlSession struct{ conn *sql.Conn }

func (s mysqlSession) exec(ctx context.Context, query string, args []Value) (sql.Result, error) {
	return s.conn.ExecContext(ctx, query, bind(args)...)
}

func (s mysqlSession) query(ctx context.Context, query string, args []Value) (*sql.Rows, error) {
	return s.conn.QueryContext(ctx, query, bind(args)...)
}

func (s mysqlSession) end(ctx context.Context, committed bool) {
	if !committed {
		if _, err := s.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
			// The pool must never hand out a connection with a transaction still open.
			_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}
	_ = s.conn.Close()
}

func createInMySQL(t table) []string {
	parts := []string{t.columns}
	for _, index := range slices.Concat(t.indexes, t.sparse) {
		parts = append(parts, "INDEX ("+index+")")
	}
	return []string{"CREATE TABLE IF NOT EXISTS " + t.name + " (" + strings.Join(parts, ", ") + ") ENGINE = InnoDB"}
}

func explainMySQL(err error) *failure {
	const duplicateKey, noSuchTable, deadlock = 1062, 1146, 1213
	if reported, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch reported.Number {
		case duplicateKey, deadlock:
			return &failure{causeConflict, err}
		case noSuchTable:
			return &failure{causeMissingTable, err}
		}
	}
	if errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn) ||
		errors.Is(err, sql.ErrConnDone) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &failure{causeDisconnect, errors.New("the connection to MySQL was lost, or the server is read-only")}
	}
	return &failure{causeOther, err}
}
