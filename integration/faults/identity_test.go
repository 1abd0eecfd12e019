package faults

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"idmint/testenv"
)

// wantRefusal starts a node that must exit with an error that mentions each of the words.
func wantRefusal(t *testing.T, words string, args ...string) {
	t.Helper()
	node := testenv.LaunchNode(t, args...)
	testenv.Eventually(t, "the node to refuse or to serve", func() bool { return node.Exited() || node.Ready() })
	if !node.Exited() || node.Wait(t) == 0 {
		t.Fatalf("%v was not refused", args)
	}
	for word := range strings.FieldsSeq(words) {
		if !strings.Contains(node.Log(), word) {
			t.Errorf("the refusal of %v does not mention %q", args, word)
		}
	}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.Output(t, testenv.Command(t, args...))
}

func TestDataDirectoryRemembersItsStore(t *testing.T) {
	t.Parallel()
	own, other, empty := testenv.MySQL(t), testenv.MySQL(t), testenv.MySQL(t)
	startAlone(t, "--mysql", other.DSN).Stop(t)
	m, embedded := startAlone(t, "--mysql", own.DSN), startAlone(t)
	for _, node := range []member{m, embedded} {
		node.user.Script("INCR orders => 1")
		node.Stop(t)
	}

	wantRefusal(t, "--data-dir", "--data-dir", m.DataDir, "--mysql", other.DSN)
	wantRefusal(t, "recover", "--data-dir", m.DataDir, "--mysql", empty.DSN)
	wantRefusal(t, "--mysql", "--data-dir", m.DataDir)
	wantRefusal(t, "copy", "--data-dir", embedded.DataDir, "--mysql", empty.DSN)
	wantRefusal(t, "--data-dir", "--data-dir", embedded.DataDir, "--mysql", other.DSN)

	for _, node := range []member{m, embedded} {
		node.Restart(t)
		node.user.Script("INCR orders => 2")
	}
}

func TestRunningNodeNeverServesFromAnotherStore(t *testing.T) {
	t.Parallel()
	c, stranger := startCluster(t, 1), startCluster(t, 1)
	a := c.members[0]
	a.user.Script("SEQ.CREATE strict STRICT => OK\nINCR strict => 1")
	stranger.members[0].user.Script("SEQ.CREATE strict STRICT => OK")
	for _, wrong := range []host{stranger.primary, c.replica(nil, false)} {
		a.network.Switch(t, wrong.Addr)
		a.user.Script(strings.Repeat("INCR strict => (error) TRYAGAIN\nINCR new => (error) TRYAGAIN\n", 2))
	}
	stranger.members[0].user.Script("INCR strict => 1\nEXISTS new => 0")
	a.network.Switch(t, c.primary.Addr)
	a.awaitStore().Script("INCR strict => 2")
}

func TestExpectStoreGuardsANodeWithoutADisk(t *testing.T) {
	t.Parallel()
	own, other, empty := testenv.MySQL(t), testenv.MySQL(t), testenv.MySQL(t)
	startAlone(t, "--mysql", own.DSN).user.Script("INCR orders => 1")
	startAlone(t, "--mysql", other.DSN)
	id := regexp.MustCompile(`\b[a-z2-7]{16}\b`).FindString(succeed(t, "check", "--mysql", own.DSN))
	if id == "" {
		t.Fatal("check printed no ID")
	}
	wantRefusal(t, id, "--expect-store", id, "--mysql", other.DSN)
	wantRefusal(t, id, "--expect-store", id, "--mysql", empty.DSN)
	wantRefusal(t, id, "--expect-store", id)
	startAlone(t, "--expect-store", id, "--mysql", own.DSN).user.Script("EXISTS orders => 1")
}

func TestRemoteMirrorStopsALostStoreFromStartingAgain(t *testing.T) {
	t.Parallel()
	mirror, empty, trial := testenv.MySQL(t), testenv.MySQL(t), t.TempDir()
	for range 2 { // trying the settings out must leave the mirror free
		succeed(t, "check", "--data-dir", trial, "--mirror-mysql", mirror.DSN)
	}
	startAlone(t, "--mirror-mysql", mirror.DSN).user.Script("INCR orders => 1")
	testenv.Eventually(t, "the remote mirror to follow", func() bool {
		return mirror.DB().QueryRow("SELECT mark FROM idmint_marks WHERE name = 'key:orders'").Scan(new(int64)) == nil
	})
	wantRefusal(t, "recover", "--mirror-mysql", mirror.DSN)
	wantRefusal(t, "recover", "--mirror-mysql", mirror.DSN, "--mysql", empty.DSN)
	if result := testenv.Run(t, "check", "--mirror-mysql", mirror.DSN); result.ExitCode != 1 {
		t.Errorf("check made a new store: %+v", result)
	}
}

func TestStoreThatForgetsCommitsIsRefused(t *testing.T) {
	t.Parallel()
	h := startHost(t)
	for _, setting := range []string{"0", "2"} {
		h.exec(t, "SET GLOBAL innodb_flush_log_at_trx_commit = "+setting)
		wantRefusal(t, "innodb_flush_log_at_trx_commit --allow-lossy-store", "--mysql", dsnVia(h.Addr))
	}
	startAlone(t, "--mysql", dsnVia(h.Addr), "--allow-lossy-store").user.Script("INCR orders => 1")
}

func TestOnlyASchemaMarkedTooNewIsRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.primary.exec(t, "UPDATE ids.idmint_format SET version = version + 1", "ALTER TABLE ids.idmint_marks ADD later INT")
	c.join().awaitStore().Script("INCR orders => 1")
	c.primary.exec(t, "UPDATE ids.idmint_format SET oldest_reader = version")
	wantRefusal(t, "upgrade", "--mysql", dsnVia(c.primary.Addr))
}

func TestSecondProcessCannotShareADataDirectory(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		m := startAlone(t, storeArgs...)
		m.user.Script("INCR orders => 1")
		wantRefusal(t, m.DataDir, append(storeArgs, "--data-dir", m.DataDir)...)
		m.user.Script("INCR orders => 2")
	})
}

func TestDataDirectoryIsPrivate(t *testing.T) {
	t.Parallel()
	for _, exists := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "data")
		if exists {
			if err := os.Mkdir(dir, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		startAlone(t, "--data-dir", dir).user.Script("SADD pool code => 1")
		err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestDamagedEmbeddedStoreIsNotTakenForANewOne(t *testing.T) {
	t.Parallel()
	for _, content := range []string{strings.Repeat("not a database", 1000), ""} {
		m := startAlone(t)
		m.user.Script("INCR orders => 1")
		m.Stop(t)
		if err := os.WriteFile(filepath.Join(m.DataDir, "idmint.db"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, m.DataDir, "--data-dir", m.DataDir)
	}
}
