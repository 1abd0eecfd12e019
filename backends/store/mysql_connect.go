package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
)

// mysqlConnector prepares each new connection.
type mysqlConnector struct {
	driver.Connector
	session string
	watch   *serverWatch
}

type mysqlConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

// watchedConn leaves the pool once a newer connection has reached another server.
// After a failover, reads would else stay on the old one.
type watchedConn struct {
	mysqlConn
	watch  *serverWatch
	server string
}

func (c watchedConn) ResetSession(ctx context.Context) error {
	if *c.watch.last.Load() != c.server {
		return driver.ErrBadConn
	}
	return c.mysqlConn.ResetSession(ctx)
}

func (c *mysqlConnector) Connect(ctx context.Context) (driver.Conn, error) {
	raw, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := raw.(mysqlConn) //nolint:errcheck,forcetypeassert // the driver has one type of connection
	for _, statement := range []string{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", c.session} {
		if _, err := conn.ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	server, err := c.watch.inspect(ctx, conn)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return watchedConn{conn, c.watch, server}, nil
}

// serverWatch refuses a lossy server and notices a different one.
type serverWatch struct {
	allowLossy bool
	last       atomic.Pointer[string]
	changes    *atomic.Uint64
}

func (w *serverWatch) inspect(ctx context.Context, conn mysqlConn) (server string, err error) {
	rows, err := conn.QueryContext(ctx,
		"SELECT CONCAT_WS(' ', @@innodb_flush_log_at_trx_commit, @@hostname, @@port, @@server_id, @@datadir)", nil)
	if err != nil {
		return "", err
	}
	row := make([]driver.Value, 1)
	err = rows.Next(row)
	flush, server, _ := strings.Cut(fmt.Sprintf("%s", row[0]), " ")
	if err = errors.Join(err, rows.Close()); err != nil {
		return "", err
	}
	if flush != "1" && !w.allowLossy {
		return "", ErrLossy
	}
	if last := w.last.Swap(&server); last != nil && *last != server {
		w.changes.Add(1)
	}
	return server, nil
}
