package ops_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"idmint/testenv"
)

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := fs.Glob(os.DirFS(checkout), "docs/*.md")
	must(t, err)
	return append(pages, "README.md", "CONTRIBUTING.md")
}

// TestDocs replays the console blocks of each page on a fresh node.
//
//   - A line that starts with "$ redis-cli -p 6389" goes to the node, and one with "-p 6379"
//     to the Redis that the node publishes to. Other commands are not run.
//   - The output must be what the page shows. A line of "..." stands for any lines.
//   - Times, dates, long numbers, hex IDs and coupon codes need only have the shown shape,
//     and the real value then replaces the shown one for the rest of the page.
//   - After a command that ends in "# varies", the same holds for every word with a digit or a capital.
func TestDocs(t *testing.T) {
	for _, page := range manualPages(t) {
		t.Run(page, func(t *testing.T) {
			if exchanges := exchangesOf(shipped(t, page)); len(exchanges) > 0 {
				replay(t, exchanges)
			}
		})
	}
}

func replay(t *testing.T, exchanges []exchange) {
	t.Helper()
	redis := testenv.StartRedis(t)
	node := testenv.StartNode(t, "--publish-redis", "redis://"+redis.Addr)
	ports := strings.NewReplacer("-p 6389", "-p "+testenv.Port(node.Addr), "-p 6379", "-p "+testenv.Port(redis.Addr))
	dir, values := t.TempDir(), realValues{}
	for _, shown := range exchanges {
		cmd := exec.Command("sh", "-c", "exec 2>&1; "+ports.Replace(values.replace(shown.command)))
		cmd.Dir = dir
		if !strings.Contains(shown.command, " | ") {
			cmd.Env = append(cmd.Environ(), "FAKETTY=1") // redis-cli then prints as on a terminal
		}
		if got := testenv.Finish(t, cmd).Stdout; !values.match(shown, got) {
			t.Errorf("$ %s\nthe page shows:\n%sbut the output is:\n%s", shown.command, shown.output, got)
		}
	}
}

func TestDocsLinkOnlyToFilesThatExist(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)
	for _, page := range manualPages(t) {
		for _, match := range link.FindAllStringSubmatch(shipped(t, page), -1) {
			if _, err := os.Stat(filepath.Join(checkout, filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			}
		}
	}
}

// TestDocsShowAClusterThatWorks follows the manual's SQL and settings, so the grants are known to suffice.
func TestDocsShowAClusterThatWorks(t *testing.T) {
	page := shipped(t, "docs/operations.md")
	server := testenv.StartMySQL(t)
	root := server.NewDatabase(t)
	server.Restore(t, root, []byte(fenced(page, "sql")[0]))
	config := tempFile(t, "idmint.toml", strings.ReplaceAll(fenced(page, "toml")[0], "db.example.com:3306", server.Addr))

	node := testenv.StartNode(t, "--config", config, "--password", "secret")
	stock(t, node, "welcome", "10")
	do(t, node, "INCR orders", "SNOWFLAKE.NEXT", "SPOP welcome", "COUPON.TAKE welcome ann", "SEQ.DROP orders")
}
