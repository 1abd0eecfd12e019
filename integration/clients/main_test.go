// Package clients_test drives the built binary with real Redis clients on their default settings.
package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// debianPython is the interpreter that python3-redis is installed for.
const debianPython = "/usr/bin/python3"

// check fails the test unless a client's call gave the wanted result, compared as it prints.
func check[T any](t *testing.T, want string) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if err != nil || !regexp.MustCompile("^"+want+"$").MatchString(fmt.Sprint(got)) {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

// nodeProject returns a directory with a copy of testdata and its pinned packages.
func nodeProject(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	install := exec.Command(testenv.Program(t, "npm"), "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = dir
	testenv.Output(t, install)
	return dir
}

func TestPython(t *testing.T) {
	testenv.Output(t, exec.Command(debianPython, "testdata/python_client.py", testenv.Port(testenv.StartNode(t).Addr)))
}

func TestNode(t *testing.T) {
	dir := nodeProject(t)
	for _, script := range []string{"node_redis.js", "ioredis.js"} {
		t.Run(script, func(t *testing.T) {
			testenv.Output(t, exec.Command("node", filepath.Join(dir, script), testenv.Port(testenv.StartNode(t).Addr)))
		})
	}
}

// TestTheManualsExamples runs each example of docs/clients.md, and compares what it prints with its last line.
func TestTheManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/clients.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := nodeProject(t)
	runners := map[string][]string{"go": {"go", "run"}, "python": {debianPython}, "js": {"node"}, "sh": {"sh", "-e"}}
	examples := regexp.MustCompile("(?s)```(go|python|js|sh)\n(.*?)(?://|#) prints: ([^\n]*)\n```").FindAllStringSubmatch(string(page), -1)
	if len(examples) < len(runners) {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		language, source, want := example[1], example[2], example[3]
		t.Run(language, func(t *testing.T) {
			file := filepath.Join(dir, "example."+language)
			source = strings.ReplaceAll(source, "6389", testenv.Port(testenv.StartNode(t).Addr))
			if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
			args := slices.Concat(runners[language], []string{file})
			if got := strings.Join(strings.Fields(testenv.Output(t, exec.Command(args[0], args[1:]...))), " "); got != want {
				t.Errorf("it prints %q", got)
			}
		})
	}
}
