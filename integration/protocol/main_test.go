// Package protocol_test checks the built binary byte by byte: against Redis, at its limits and at its door.
package protocol_test

import (
	"os"
	"path/filepath"
	"testing"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func startWithConfig(t *testing.T, config string, args ...string) *testenv.Node {
	t.Helper()
	path := filepath.Join(t.TempDir(), "idmint.toml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return testenv.StartNode(t, append(args, "--config", path)...)
}
