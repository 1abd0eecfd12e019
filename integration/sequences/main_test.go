// Package sequences tests the sequence commands of the built binary.
package sequences

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"idmint/integration/faults/talk"
	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// onEachStore runs test against a lone node on each kind of store.
func onEachStore(t *testing.T, test func(t *testing.T, node *testenv.Node, user *talk.Conn), args ...string) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		node := testenv.StartNode(t, append(storeArgs, args...)...)
		test(t, node, talk.To(t, node))
	})
}

// startCluster starts nodes at the same moment on one empty database.
func startCluster(t *testing.T, size int, args ...string) ([]*testenv.Node, []*talk.Conn) {
	t.Helper()
	args = append(args, "--mysql", testenv.MySQL(t).DSN)
	nodes, users := make([]*testenv.Node, size), make([]*talk.Conn, size)
	for i := range nodes {
		nodes[i] = testenv.LaunchNode(t, args...)
		users[i] = talk.To(t, nodes[i])
	}
	for _, node := range nodes {
		node.WaitReady(t)
	}
	return nodes, users
}

func restartCleanly(t *testing.T, node *testenv.Node) {
	t.Helper()
	node.Stop(t)
	node.Restart(t)
}

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "idmint.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func redisCLI(t *testing.T, node *testenv.Node, command ...string) string {
	t.Helper()
	args := append([]string{"-p", testenv.Port(node.Addr)}, command...)
	return strings.TrimSpace(testenv.Output(t, exec.Command(testenv.Program(t, "redis-cli"), args...)))
}
