package testenv

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

var binary shared[string]

// Binary returns the path of idmint: IDMINT_TEST_BINARY, or else a build of this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("IDMINT_TEST_BINARY"); path != "" {
		return path
	}
	return binary.get(t, func(t testing.TB) string {
		path := filepath.Join(tempDir(t), "idmint")
		Output(t, exec.Command("go", "build", "-buildvcs=false", "-o", path, "idmint"))
		return path
	})
}

// Command returns idmint with args, ready to run. It sees none of the
// developer's IDMINT_ settings, and its default data directory is a temporary one.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "IDMINT_") })
	cmd.Env = append(cmd.Env, "XDG_STATE_HOME="+tempDir(t))
	return cmd
}

// Run runs one idmint subcommand to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Node is a running idmint server.
type Node struct {
	*Process
	Addr, HTTPAddr, DataDir string
	t                       testing.TB
	args                    []string
}

// StartNode is LaunchNode followed by WaitReady.
func StartNode(t testing.TB, args ...string) *Node {
	t.Helper()
	n := LaunchNode(t, args...)
	n.WaitReady(t)
	return n
}

// LaunchNode starts idmint on free ports and a data directory of its own; args override those.
// If the test fails, the end of the node's log is shown.
func LaunchNode(t testing.TB, args ...string) *Node {
	t.Helper()
	n := &Node{t: t, args: []string{
		"serve", "--listen", FreeAddr(t), "--http", FreeAddr(t), "--data-dir", filepath.Join(tempDir(t), "data"),
	}}
	n.Process = newProcess(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of the node on %s:\n%s", n.Addr, n.logTail())
		}
	})
	n.args = append(n.args, args...)
	n.Addr, n.HTTPAddr, n.DataDir = n.flag("--listen"), n.flag("--http"), n.flag("--data-dir")
	n.Relaunch(t)
	return n
}

// Relaunch starts the node again on the same ports and directory, killing it first if it runs.
// The extra arguments hold from then on.
func (n *Node) Relaunch(t testing.TB, extraArgs ...string) {
	t.Helper()
	n.args = slices.Concat(n.args, extraArgs)
	n.launch(t, Command(t, n.args...))
}

// Restart is Relaunch followed by WaitReady.
func (n *Node) Restart(t testing.TB, extraArgs ...string) {
	t.Helper()
	n.Relaunch(t, extraArgs...)
	n.WaitReady(t)
}

// WaitReady waits until the node is Ready.
func (n *Node) WaitReady(t testing.TB) {
	t.Helper()
	n.WaitUntil(t, n.Ready)
}

// Ready reports whether /readyz answers 200 or, with HTTP turned off, whether the node listens.
func (n *Node) Ready() bool {
	if n.HTTPAddr == "" {
		return Listening(n.Addr)
	}
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + n.HTTPAddr + "/readyz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Client returns a new client that never retries and knows the node's --password.
// It is closed when the test ends.
func (n *Node) Client() *redis.Client { return newClient(n.t, n.Addr, n.flag("--password")) }

// flag returns the last value given for a flag, which is the one that counts.
func (n *Node) flag(name string) string {
	value := ""
	for i, arg := range n.args {
		if joined, ok := strings.CutPrefix(arg, name+"="); ok {
			value = joined
		} else if arg == name && i+1 < len(n.args) {
			value = n.args[i+1]
		}
	}
	return value
}

// EachStore runs test on the embedded store and then on an empty MySQL database.
func EachStore(t *testing.T, test func(t *testing.T, storeArgs []string)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, nil) })
	t.Run("mysql", func(t *testing.T) { test(t, []string{"--mysql", MySQL(t).DSN}) })
}
