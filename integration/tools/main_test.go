// Package tools_test runs the coupons and import subcommands against real servers.
package tools_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func against(addr string, args ...string) []string { return append(args, "--server", "redis://"+addr) }

// succeed runs a subcommand against a node and returns its stdout.
func succeed(t *testing.T, node *testenv.Node, args ...string) string {
	t.Helper()
	return testenv.Output(t, testenv.Command(t, against(node.Addr, args...)...))
}

// fail runs a subcommand that must fail, and returns what it printed.
func fail(t *testing.T, node *testenv.Node, args ...string) testenv.Result {
	t.Helper()
	result := testenv.Run(t, against(node.Addr, args...)...)
	if result.ExitCode == 0 {
		t.Fatalf("%q succeeded: %s", args, result.Stdout)
	}
	return result
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.2000s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "codes.csv")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
