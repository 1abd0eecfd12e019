// Package ops_test checks what an operator meets: the binary, its probes, the shipped files and the manual.
package ops_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"idmint/testenv"
)

// checkout is the root of the repository.
const checkout = "../.."

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shipped returns the text of a file of the repository.
func shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, path))
	must(t, err)
	return string(text)
}

// tempFile writes text to a new file and returns its path.
func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// fenced returns the bodies of a page's code blocks in one language.
func fenced(page, language string) []string {
	var bodies []string
	for _, block := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		bodies = append(bodies, block[1])
	}
	return bodies
}

// get fetches a path from a host, which may start with "user:password@".
func get(t *testing.T, host, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + host + path)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func wantStatus(t *testing.T, host, path string, want int) string {
	t.Helper()
	status, body := get(t, host, path)
	if status != want {
		t.Fatalf("GET %s: %d %s; want %d", path, status, body, want)
	}
	return body
}

func wantTexts(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is missing from:\n%s", want, text)
		}
	}
}

// do runs commands, each given as words, that must succeed.
func do(t *testing.T, node *testenv.Node, commands ...string) {
	t.Helper()
	client := node.Client()
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		if err := client.Do(t.Context(), args...).Err(); err != nil {
			t.Fatalf("%s: %v", command, err)
		}
	}
}

// stock generates a batch of codes and waits until it is live.
func stock(t *testing.T, node *testenv.Node, pool, count string) {
	t.Helper()
	do(t, node, "COUPON.GENERATE "+pool+" "+count)
	client := node.Client()
	testenv.Eventually(t, "codes in "+pool, func() bool { return client.SCard(t.Context(), pool).Val() > 0 })
}
