package faults

import (
	"fmt"
	"strings"
	"testing"

	"idmint/testenv"
)

func wantFailure(t *testing.T, reason string, args ...string) {
	t.Helper()
	if result := testenv.Run(t, args...); result.ExitCode == 0 || !strings.Contains(result.Stderr, reason) {
		t.Fatalf("%v: want a failure that mentions %q, got %+v", args, reason, result)
	}
}

func TestStoreCopyMovesEverythingAndSealsTheSource(t *testing.T) {
	t.Parallel()
	target, used := testenv.MySQL(t), testenv.MySQL(t)
	startAlone(t, "--mysql", used.DSN)
	m := startAlone(t)
	w := startLightWorkload(t, m)
	m.user.Script(`
		SEQ.CREATE invoices STRICT FORMAT INV{n:3} => OK
		SEQ.TAKE invoices order => INV001
		SADD gifts gift-1 => 1
		COUPON.TAKE gifts ann => gift-1
		COUPON.REDEEM gift-1 order => 1
		SEQ.CREATE secret SCRAMBLE 9 => OK`)
	scrambled := m.user.Int("INCR secret")
	copyTo := func(db *testenv.Database) []string {
		return []string{"store", "copy", "--data-dir", m.DataDir, "--mysql", db.DSN}
	}
	wantFailure(t, m.DataDir, copyTo(target)...)
	m.Stop(t)
	wantFailure(t, "empty", copyTo(used)...)
	succeed(t, copyTo(target)...)

	wantRefusal(t, "--mysql", "--data-dir", m.DataDir)
	wantFailure(t, "sealed", copyTo(testenv.MySQL(t))...)
	m.Restart(t, "--mysql", target.DSN)
	w.verify()
	startAlone(t, "--mysql", target.DSN).user.Script(fmt.Sprintf(`
		SEQ.TAKE invoices order => INV001
		SEQ.NEXT invoices => INV002
		SEQ.DECODE secret %d => 1
		COUPON.TAKE gifts ann => gift-1
		COUPON.REDEEM gift-1 another => 0
		SADD gifts GIFT1 => 0
		KEYS invoices => [invoices]`, scrambled))
}

func TestStoreRecoverRebuildsALostDatabaseFromTheNodesMirrors(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	a, b := c.members[0], c.members[1]
	a.user.Script("SEQ.CREATE strict STRICT => OK\nSEQ.CREATE secret SCRAMBLE 9 => OK\nINCR orders => 1\nINCRBY strict 5 => 5")
	scrambled, highest := a.user.Int("INCR secret"), b.user.Int("INCRBY orders 70000")
	b.user.Script("INCR strict => 6\nSEQ.CREATE dropped STRICT => OK\nINCR dropped => 1\nSEQ.DROP dropped => OK")
	b.user.Insist("SNOWFLAKE.NEXT")
	awaitMirror(t, b, "key:strict", 6)
	c.each(func(m member) { m.Kill() })
	ceiling := c.primary.mark(t, "worker:%")
	c.primary.exec(t, "DROP DATABASE ids", "CREATE DATABASE ids")

	succeed(t, "store", "recover", "--mysql", dsnVia(c.primary.Addr), "--from", a.DataDir, "--from", b.DataDir)
	if recovered := c.primary.mark(t, "worker:%"); recovered < ceiling {
		t.Errorf("the ceiling was %d, and is %d", ceiling, recovered)
	}
	newcomer := c.join()
	a.Restart(t)
	for _, m := range []member{newcomer, a} {
		for key, last := range map[string]int64{"orders": highest, "strict": 6} {
			if got := m.user.Number(m.user.Insist("INCR %s", key)); got <= last {
				t.Errorf("%s went on at %d after %d", key, got, last)
			}
		}
		m.user.Script(fmt.Sprintf("SEQ.DECODE secret %d => 1\nEXISTS dropped => 0\nKEYS secret => [secret]", scrambled))
	}
}

func TestRemoteMirrorRecoversALostDiskWithAMargin(t *testing.T) {
	t.Parallel()
	const margin = 1_000_000
	mirror := startHost(t)
	dsn := dsnVia(mirror.Addr)
	m := startAlone(t, "--mirror-mysql", dsn)
	m.user.Script("SEQ.CREATE strict STRICT => OK\nINCR orders => 1\nINCRBY strict 5 => 5")
	testenv.Eventually(t, "the remote mirror to follow", func() bool {
		var mark int64
		return mirror.admin.QueryRow("SELECT mark FROM ids.idmint_marks WHERE name = 'key:strict'").Scan(&mark) == nil && mark == 5
	})
	wantRefusal(t, "mirror", "--mysql", dsn)

	mirror.Kill()
	m.user.Script("INCRBY orders 20000 => 20001\nINCRBY strict 5 => 10")
	m.Kill()
	mirror.Restart(t)

	dir := t.TempDir()
	succeed(t, "store", "recover", "--data-dir", dir, "--from", dsn, "--margin", fmt.Sprint(margin))
	recovered := startAlone(t, "--data-dir", dir, "--mirror-mysql", dsn)
	recovered.user.Script(fmt.Sprintf("INCR strict => %d", 5+margin+1))
	if got := recovered.user.Int("INCR orders"); got <= margin {
		t.Errorf("got %d, which lacks the margin", got)
	}
}

func TestRemoteMirrorCatchesUpAfterItsOutage(t *testing.T) {
	t.Parallel()
	mirror := startHost(t)
	mirror.Kill()
	m := startAlone(t, "--mirror-mysql", dsnVia(mirror.Addr))
	m.user.Script("SET early 70 => OK")
	m.Restart(t)
	m.user.Script("SET late 80 => OK")
	mirror.Restart(t)
	testenv.Eventually(t, "both marks to reach the mirror", func() bool {
		var sum int64
		return mirror.admin.QueryRow("SELECT SUM(mark) FROM ids.idmint_marks WHERE name LIKE 'key:%'").Scan(&sum) == nil && sum == 150
	})
}

func TestStoreRecoverRefusesMirrorsOfDifferentStores(t *testing.T) {
	t.Parallel()
	args := []string{"store", "recover", "--mysql", testenv.MySQL(t).DSN}
	for range 2 {
		m := startAlone(t, "--mysql", testenv.MySQL(t).DSN)
		m.Stop(t)
		args = append(args, "--from", m.DataDir)
	}
	wantFailure(t, "store", args...)
}
