// Package faults tries to make the built binary repeat an ID, with real nodes, a real
// database and clients that record every reply. docs/guarantees.md lists what it shows.
package faults

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"idmint/integration/faults/link"
	"idmint/integration/faults/talk"
	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// host is a database server whose nodes are not root, so that read_only binds them.
type host struct {
	*testenv.MySQLServer
	admin *sql.DB
}

func startHost(t *testing.T) host {
	t.Helper()
	server := testenv.StartMySQL(t)
	h := host{server, server.NewDatabase(t).DB()}
	h.admin.SetMaxIdleConns(0) // none outlives a kill
	h.exec(t, "CREATE DATABASE "+schema.Name, "CREATE USER idmint", "GRANT ALL ON "+schema.Name+".* TO idmint")
	return h
}

// schema has the same name on every host.
var schema = &testenv.Database{Name: "ids"}

func dsnVia(addr string) string { return fmt.Sprintf("idmint@tcp(%s)/%s", addr, schema.Name) }

func (h host) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := h.admin.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// mark reads the highest stored mark whose name matches a LIKE pattern.
func (h host) mark(t *testing.T, pattern string) (value int64) {
	t.Helper()
	row := h.admin.QueryRowContext(t.Context(), "SELECT COALESCE(MAX(mark), 0) FROM ids.idmint_marks WHERE name LIKE ?", pattern)
	if err := row.Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// member is a node with a user, and on MySQL with its own network.
type member struct {
	*testenv.Node
	user    *talk.Conn
	network *link.Link
}

func startAlone(t *testing.T, args ...string) member {
	t.Helper()
	node := testenv.StartNode(t, args...)
	return member{Node: node, user: talk.To(t, node)}
}

// awaitStore waits until the node commits again. Polling with the draw under test could waste its numbers.
func (m member) awaitStore() *talk.Conn {
	m.user.Insist("SEQ.CREATE probe:%s", rand.Text())
	return m.user
}

// freeze returns once every thread of the node has stopped.
func (m member) freeze(t *testing.T) {
	t.Helper()
	m.Pause()
	if _, err := syscall.Wait4(m.Pid(), nil, syscall.WUNTRACED, nil); err != nil {
		t.Fatal(err)
	}
}

// limitFiles makes every write past so many bytes of any file fail, as on a full disk.
func (m member) limitFiles(t *testing.T, bytes string) {
	t.Helper()
	testenv.Output(t, exec.Command(testenv.Program(t, "prlimit"), "--pid", strconv.Itoa(m.Pid()), "--fsize="+bytes+":"))
}

// cluster is nodes on a database server of their own.
type cluster struct {
	t       *testing.T
	primary host
	spare   host // started when it is first needed
	members []member
}

func startCluster(t *testing.T, size int, args ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, primary: startHost(t)}
	for range size {
		c.launch(args...)
	}
	c.each(func(m member) { m.WaitReady(t) })
	return c
}

func (c *cluster) launch(args ...string) member {
	network := link.New(c.t, c.primary.Addr)
	node := testenv.LaunchNode(c.t, append([]string{"--mysql", dsnVia(network.Addr)}, args...)...)
	m := member{node, talk.To(c.t, node), network}
	c.members = append(c.members, m)
	return m
}

func (c *cluster) join(args ...string) member {
	m := c.launch(args...)
	m.WaitReady(c.t)
	return m
}

func (c *cluster) each(do func(member)) {
	for _, m := range c.members {
		do(m)
	}
}

func (c *cluster) dump() []byte { return c.primary.Dump(c.t, schema) }

func (c *cluster) restore(dump []byte) { c.primary.Restore(c.t, schema, dump) }

// restoreStopped ends every node with stop, restores, and starts them together.
func (c *cluster) restoreStopped(dump []byte, stop func(member)) {
	c.each(stop)
	c.restore(dump)
	c.each(func(m member) { m.Relaunch(c.t) })
	c.each(func(m member) { m.WaitReady(c.t) })
}

// replica returns another server, which has applied nothing after the dump.
func (c *cluster) replica(dump []byte, readOnly bool) host {
	if c.spare.MySQLServer == nil {
		c.spare = startHost(c.t)
	}
	c.spare.Restore(c.t, schema, dump)
	c.spare.exec(c.t, fmt.Sprintf("SET GLOBAL read_only = %t", readOnly))
	return c.spare
}

// failOver promotes a replica. No node reaches it while another still reaches the old primary.
func (c *cluster) failOver(dump []byte) {
	c.primary, c.spare = c.replica(dump, false), c.primary
	c.each(func(m member) { m.network.BlackHole() })
	c.each(func(m member) { m.network.Switch(c.t, c.primary.Addr) })
	c.each(func(m member) { m.network.Heal() })
}

// fillPool generates a batch and waits until it is live.
func fillPool(t *testing.T, user *talk.Conn, pool string, size int64) {
	t.Helper()
	user.Insist("COUPON.GENERATE %s %d NAME first", pool, size)
	testenv.Eventually(t, pool+" to be full", func() bool { return user.Say("SCARD %s", pool) == strconv.FormatInt(size, 10) })
}
