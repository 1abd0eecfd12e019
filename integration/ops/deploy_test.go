package ops_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"idmint/testenv"
)

func promtool(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(testenv.Program(t, "promtool"), args...)
}

func TestAlertRulesFireAsDescribed(t *testing.T) {
	testenv.Output(t, promtool(t, "test", "rules", "testdata/alerts_test.yml"))
	manual := shipped(t, "docs/operations.md")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(shipped(t, "deploy/alerts.yml"), -1) {
		wantTexts(t, manual, "`"+alert[1]+"`")
	}
}

func TestPrometheusAcceptsTheManualsConfigAndTheRules(t *testing.T) {
	rules := tempFile(t, "alerts.yml", shipped(t, "deploy/alerts.yml"))
	config := strings.ReplaceAll(fenced(shipped(t, "docs/operations.md"), "yaml")[0], "alerts.yml", rules)
	wantTexts(t, testenv.Output(t, promtool(t, "check", "config", tempFile(t, "prometheus.yml", config))), "rules found")
}

func TestSystemdAcceptsTheUnitAndItsCommandServes(t *testing.T) {
	unit := strings.NewReplacer(
		"/usr/local/bin/idmint", testenv.Binary(t),
		"/etc/idmint/idmint.toml", tempFile(t, "idmint.toml", shipped(t, "conf/idmint.example.toml")),
		"/var/lib/idmint", filepath.Join(t.TempDir(), "data"),
	).Replace(shipped(t, "deploy/idmint.service"))

	verify := exec.Command(testenv.Program(t, "systemd-analyze"), "verify", tempFile(t, "idmint.service", unit))
	// An unknown directive is only a warning, which names the unit.
	if result := testenv.Finish(t, verify); result.ExitCode != 0 || strings.Contains(result.Stderr, "idmint.service") {
		t.Fatalf("systemd-analyze: %+v", result)
	}

	command := strings.Fields(regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit)[1])
	if command[1] != "serve" {
		t.Fatalf("the unit runs %q", command)
	}
	node := testenv.StartNode(t, command[2:]...)
	do(t, node, "INCR orders")
	node.Stop(t)
}
