package ops_test

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"idmint/testenv"
)

// servesTheMainCommands runs binary from a folder outside the checkout.
func servesTheMainCommands(t *testing.T, binary string) {
	t.Helper()
	t.Setenv("IDMINT_TEST_BINARY", binary)
	t.Chdir(t.TempDir())
	node := testenv.StartNode(t)
	stock(t, node, "welcome", "10")
	for command, length := range map[string]int{"INCR orders": 1, "SNOWFLAKE.NEXT": 19, "OBJECTID.NEXT": 24, "SPOP welcome": 19} {
		args := append([]string{"-e", "-p", testenv.Port(node.Addr)}, strings.Fields(command)...)
		if reply := strings.TrimSpace(testenv.Output(t, exec.Command("redis-cli", args...))); len(reply) != length {
			t.Errorf("%s answered %q", command, reply)
		}
	}
	wantTexts(t, wantStatus(t, node.HTTPAddr, "/", http.StatusOK), "orders")
	node.Stop(t)
}

func TestTheBinaryFromMakeDistServes(t *testing.T) {
	dist, name := t.TempDir(), "idmint-"+runtime.GOOS+"-"+runtime.GOARCH
	testenv.Output(t, exec.Command("make", "-C", checkout, "dist",
		"DIST="+dist, "VERSION=v9.9.9", "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH))
	binary := filepath.Join(dist, name)

	content, err := os.ReadFile(binary)
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	wantTexts(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name))
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		must(t, err)
		defer file.Close()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("the binary is not static")
		}
	}
	wantTexts(t, testenv.Output(t, exec.Command(binary, "version")), "idmint v9.9.9")
	servesTheMainCommands(t, binary)
}

func TestTheBinaryFromACloneAndGoInstallServes(t *testing.T) {
	origin, err := filepath.Abs(checkout)
	must(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	testenv.Output(t, exec.Command("git", "clone", "--depth=1", "file://"+origin, clone))
	// With -trimpath the build cache serves a clone in any folder.
	install := exec.Command("go", "install", "-trimpath", ".")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	testenv.Output(t, install)
	must(t, os.RemoveAll(clone))
	servesTheMainCommands(t, filepath.Join(bin, "idmint"))
}
