package testenv

import (
	"bytes"
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql" // registers the driver
)

var (
	sharedMySQL shared[*MySQLServer]
	databases   atomic.Int64
)

// MySQLServer is MariaDB, or the MySQL whose mysqld IDMINT_TEST_MYSQLD names.
// It keeps its default durability, and root has no password.
type MySQLServer struct {
	*Process
	Addr    string
	flavour flavour
	args    []string
}

// Database is one database on a MySQLServer.
type Database struct {
	DSN, Addr, Name string
	db              *sql.DB
}

// MySQL returns a new empty database on the server that the package's tests share.
func MySQL(t testing.TB) *Database {
	t.Helper()
	return sharedMySQL.get(t, func(t testing.TB) *MySQLServer { return StartMySQL(t) }).NewDatabase(t)
}

// StartMySQL starts a server of the test's own, with args added to its command line.
func StartMySQL(t testing.TB, args ...string) *MySQLServer {
	t.Helper()
	dir := tempDir(t)
	s := &MySQLServer{Addr: FreeAddr(t), flavour: installedFlavour(t), Process: newProcess(t)}
	s.flavour.newDataDir(t, filepath.Join(dir, "data"))
	s.args = append(serverArgs(filepath.Join(dir, "data")),
		"--bind-address=127.0.0.1", "--port="+Port(s.Addr), "--loose-mysqlx=OFF", "--max-connections=1000",
		"--socket="+filepath.Join(dir, "socket"), "--pid-file="+filepath.Join(dir, "pid"), "--tmpdir="+dir)
	s.Restart(t, args...)
	return s
}

// Restart starts the server again on the same port and data, killing it first if it runs.
// The extra arguments hold from then on.
func (s *MySQLServer) Restart(t testing.TB, extraArgs ...string) {
	t.Helper()
	s.args = slices.Concat(s.args, extraArgs)
	s.launch(t, exec.Command(s.flavour.server, s.args...))
	db := openDB(t, dsn(s.Addr, ""))
	defer db.Close()
	s.WaitUntil(t, func() bool { return Listening(s.Addr) && db.Ping() == nil })
}

// NewDatabase creates an empty database.
func (s *MySQLServer) NewDatabase(t testing.TB) *Database {
	t.Helper()
	name := fmt.Sprintf("test%d", databases.Add(1))
	s.exec(t, "CREATE DATABASE "+name)
	d := &Database{DSN: dsn(s.Addr, name), Addr: s.Addr, Name: name}
	d.db = openDB(t, d.DSN)
	t.Cleanup(func() { _ = d.db.Close() })
	return d
}

// Dump returns a consistent backup of db, as mysqldump writes it.
func (s *MySQLServer) Dump(t testing.TB, db *Database) []byte {
	t.Helper()
	args := slices.Concat(s.clientArgs(), s.flavour.dumpArgs, []string{"--single-transaction", "--hex-blob", db.Name})
	return []byte(Output(t, exec.Command(s.flavour.dump, args...)))
}

// Restore loads a dump into db, table by table, as the mysql client does.
func (s *MySQLServer) Restore(t testing.TB, db *Database, dump []byte) {
	t.Helper()
	cmd := exec.Command(s.flavour.client, append(s.clientArgs(), db.Name)...)
	cmd.Stdin = bytes.NewReader(dump)
	Output(t, cmd)
}

func (s *MySQLServer) clientArgs() []string {
	return []string{"--no-defaults", "--host=127.0.0.1", "--port=" + Port(s.Addr), "--user=root"}
}

func (s *MySQLServer) exec(t testing.TB, statement string) {
	t.Helper()
	db := openDB(t, dsn(s.Addr, ""))
	defer db.Close()
	_, err := db.Exec(statement)
	must(t, err)
}

// DB returns a connection pool on the database. It is closed when the test ends.
func (d *Database) DB() *sql.DB { return d.db }

// DSNVia returns the database's DSN through a proxy at addr.
func (d *Database) DSNVia(addr string) string { return dsn(addr, d.Name) }

func dsn(addr, database string) string { return fmt.Sprintf("root@tcp(%s)/%s", addr, database) }

func openDB(t testing.TB, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", dsn)
	must(t, err)
	return db
}
