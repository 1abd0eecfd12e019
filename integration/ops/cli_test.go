package ops_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"idmint/testenv"
)

func TestHelpLeadsFromTheCommandsToTheSettings(t *testing.T) {
	wantTexts(t, testenv.Output(t, testenv.Command(t, "--help")),
		"redis-cli -p 6389", "serve", "check", "coupons generate", "import leaf", "store copy", "version")
	wantTexts(t, testenv.Output(t, testenv.Command(t, "serve", "--help")), "--listen", "127.0.0.1:6389", "IDMINT_MYSQL")
	wantTexts(t, testenv.Output(t, testenv.Command(t, "--version")), testenv.Output(t, testenv.Command(t, "version")))
}

func TestWrongSettingsExitWithTwoAndOtherFailuresWithOne(t *testing.T) {
	for _, c := range []struct {
		args     []string
		exitCode int
		message  string
	}{
		{[]string{"chek"}, 2, "unexpected argument chek"},
		{[]string{"check", "--mysql="}, 2, "set but empty"},
		{[]string{"check", "--listen", ":6389"}, 2, "--no-auth"},
		{[]string{"check", "--config", tempFile(t, "idmint.toml", "\nmysq = 'x'")}, 2, `idmint.toml: line 2: unknown key "mysq"`},
		{[]string{"check", "--mysql", "root@tcp(" + testenv.FreeAddr(t) + ")/db"}, 1, "connection refused"},
		{[]string{"--listen", testenv.StartRedis(t).Addr, "--http="}, 1, "address already in use"},
	} {
		result := testenv.Run(t, c.args...)
		if result.ExitCode != c.exitCode || !strings.Contains(result.Stderr, c.message) {
			t.Errorf("%q: %+v; want exit code %d and %q", c.args, result, c.exitCode, c.message)
		}
	}
}

func TestWithNoSubcommandItServesFromTheEnvironmentAndTheStateDirectory(t *testing.T) {
	addr, state := testenv.FreeAddr(t), t.TempDir()
	cmd := testenv.Command(t)
	cmd.Env = append(cmd.Env, "IDMINT_LISTEN="+addr, "IDMINT_HTTP=", "IDMINT_LOG_FORMAT=json", "XDG_STATE_HOME="+state)
	node := testenv.Start(t, cmd)
	node.WaitUntil(t, func() bool { return strings.Contains(node.Log(), addr) })
	node.Stop(t)

	if files, _ := filepath.Glob(filepath.Join(state, "idmint", "*")); len(files) == 0 {
		t.Error("the state directory is empty")
	}
	for line := range strings.Lines(node.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
}
