package faults

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	_ "modernc.org/sqlite" // to look into a mirror

	"idmint/testenv"
)

func TestRewindUnderLoadRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, rewind := range map[string]func(c *cluster, dump []byte){
		"restore with the nodes running": (*cluster).restore,
		"restore with the nodes stopped": func(c *cluster, dump []byte) {
			c.restoreStopped(dump, func(m member) { m.Stop(c.t) })
		},
		"failover to a lagging replica": (*cluster).failOver,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3, "--horizon", "2s")
			w := startLightWorkload(t, c.members...)
			dump, leased := c.dump(), c.primary.mark(t, "key:bulk")
			testenv.Eventually(t, "leases that the dump lacks", func() bool { return c.primary.mark(t, "key:bulk") > leased })
			w.AwaitService()
			rewind(c, dump)
			w.verify()
		})
	}
}

func TestReadOnlyReplicaGrantsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	a := c.members[0]
	a.user.Script("SEQ.CREATE strict STRICT => OK\nINCR held => 1\nSADD pool only => 1")
	dump := c.dump()
	a.user.Script("INCRBY strict 10 => 10\nSPOP pool => only")

	a.network.Switch(t, c.replica(dump, true).Addr)
	a.user.Script(`
		INCR strict => (error) TRYAGAIN
		SPOP pool => (error) TRYAGAIN
		INCR new => (error) TRYAGAIN
		INCR held => 2`)

	c.spare.exec(t, "SET GLOBAL read_only = false")
	a.awaitStore().Script("INCR strict => 11")
	a.user.Script("SPOP pool => (nil)")
}

// awaitMirror waits until the node's local mirror has a mark of at least value.
func awaitMirror(t *testing.T, m member, pattern string, value int64) {
	t.Helper()
	mirror, err := sql.Open("sqlite", "file:"+filepath.Join(m.DataDir, "idmint.db")+"?mode=ro")
	if err != nil {
		t.Fatal(err)
	}
	defer mirror.Close()
	testenv.Eventually(t, pattern+" to reach the mirror", func() bool {
		var mirrored int64
		row := mirror.QueryRow("SELECT MAX(mark) FROM idmint_marks WHERE CAST(name AS TEXT) LIKE ?", pattern)
		return row.Scan(&mirrored) == nil && mirrored >= value
	})
}

func TestMirrorRepairsARestoreAfterACrash(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	a := c.members[0]
	a.user.Script("SADD pool x y => 2")
	dump := c.dump()
	a.user.Script(`
		SEQ.CREATE invoices STRICT FORMAT INV{n:3} => OK
		SEQ.TAKE invoices order => INV001
		SEQ.CREATE scrambled SCRAMBLE 10 => OK
		SEQ.CREATE strict STRICT => OK`)
	scrambled := a.user.Int("INCR scrambled")
	a.user.Insist("SPOP pool 2")
	a.user.Script("INCRBY strict 7 => 7")
	awaitMirror(t, a, "key:strict", 7)
	// A lease and a floor are mirrored before the reply, so the kill need not wait for these.
	a.user.Script("INCRBY leased 50000 => 50000\nSET raised 900 => OK")

	c.restoreStopped(dump, func(m member) { m.Kill() })
	if got := a.user.Number(a.user.Insist("INCR leased")); got <= 50000 {
		t.Errorf("got %d after 50000", got)
	}
	a.user.Script(fmt.Sprintf(`
		INCR raised => 901
		INCR strict => 8
		SEQ.NEXT invoices => INV002
		SEQ.DECODE scrambled %d => 1
		SPOP pool => (nil)`, scrambled))
}

// The idle node's memory holds nothing of the key, and the dump has never heard of the busy node.
func TestNodeWaitsForThePeerThatKnowsMore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	idle := c.members[0]
	idle.user.Script("SEQ.CREATE strict STRICT => OK")
	dump := c.dump()
	busy := c.join()
	busy.user.Insist("INCRBY strict 100")

	busy.network.BlackHole()
	c.restore(dump)
	idle.user.Script("INCR strict => (error) TRYAGAIN")
	busy.network.Switch(t, c.primary.Addr)
	busy.network.Heal()
	idle.awaitStore().Script("INCR strict => 101")
}

func TestOneRowPutBackRepeatsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	a := c.members[0]
	a.user.Script("SEQ.CREATE strict STRICT => OK")
	for _, restart := range []bool{false, true} {
		for _, key := range []string{"strict", "leased"} {
			last := a.user.Number(a.user.Insist("INCRBY %s 5000", key))
			if restart {
				a.Stop(t)
			}
			c.primary.exec(t, "UPDATE ids.idmint_marks SET mark = 3, issued = 3 WHERE name = 'key:"+key+"'")
			if restart {
				a.Restart(t)
			}
			const count = 1_000_000 // more than the node holds
			if first := a.user.Number(a.user.Insist("INCRBY %s %d", key, count)) - count + 1; first <= last {
				t.Errorf("%s went on at %d after %d (restart: %t)", key, first, last, restart)
			}
		}
	}
}

func TestSecondRewindDuringTheRepairRepeatsNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--horizon", "2s")
	w := startLightWorkload(t, c.members...)
	dump := c.dump()
	w.AwaitService()
	for range 3 {
		c.restore(dump)
		time.Sleep(700 * time.Millisecond) // lands the next restore amid the nodes' heartbeats and repairs
	}
	w.verify()
}

// The asking node has written none of these marks, so its mirror cannot tell that they are missing.
func TestHalfARestoreNeverReadsAsEmpty(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"SPOP pool", "COUPON.TAKE pool ann", "SCARD pool", "SISMEMBER pool A1", "COUPON.POOL pool",
		"GET orders", "EXISTS orders", "SEQ.INFO orders", "INCR orders", "SEQ.DROP orders",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			db := testenv.MySQL(t)
			writer := startAlone(t, "--mysql", db.DSN)
			writer.user.Script("SADD pool A1 B2 => 2\nINCR orders => 1")
			writer.Stop(t)
			asker := startAlone(t, "--mysql", db.DSN, "--auto-create=false")
			if _, err := db.DB().Exec("DELETE FROM idmint_marks"); err != nil {
				t.Fatal(err)
			}
			asker.user.Script(command + " => (error) TRYAGAIN")
		})
	}
}
