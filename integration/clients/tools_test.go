package clients_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"idmint/server/resptest"
	"idmint/testenv"
)

func redisTool(t *testing.T, node *testenv.Node, tool, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, tool), append([]string{"-p", testenv.Port(node.Addr)}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	result := testenv.Finish(t, cmd)
	if result.ExitCode != 0 || result.Stderr != "" {
		t.Fatalf("%s %v: %+v", tool, args, result)
	}
	return result.Stdout
}

func TestRedisCLI(t *testing.T) {
	node := testenv.StartNode(t)
	expect := func(want, input string, args ...string) {
		t.Helper()
		if got := redisTool(t, node, "redis-cli", input, args...); !strings.Contains(got, want) {
			t.Errorf("%v: got %q, want %q", args, got, want)
		}
	}
	expect("1\n2\n3\n", "", "-r", "3", "INCR", "k")
	expect(`"time_ms" => (integer) 1600454175195`, "", "-3", "--no-raw", "SNOWFLAKE.DECODE", tweetID)
	expect("redis_mode:standalone\r\n", "", "-3", "--no-raw", "INFO")

	var input strings.Builder
	keys := []string{"k", "pool"}
	for i := range 1000 {
		keys = append(keys, fmt.Sprint("key:", i))
		input.WriteString(resptest.Encode("INCR", keys[len(keys)-1]))
	}
	for i := range 5000 {
		input.WriteString(resptest.Encode("SADD", "pool", fmt.Sprint("CODE", i)))
	}
	expect("errors: 0, replies: 6000", input.String(), "--pipe")
	expect("5000\n", "", "SCARD", "pool")
	expect("key:999\n", "", "--scan", "--pattern", "*999")
	scanned := strings.Fields(redisTool(t, node, "redis-cli", "", "--scan"))
	if !slices.Equal(slices.Sorted(slices.Values(scanned)), slices.Sorted(slices.Values(keys))) {
		t.Errorf("--scan found %d keys of %d", len(scanned), len(keys))
	}
}

// The hints that redis-cli shows while one types are the lines of its help, both built from COMMAND DOCS.
func TestRedisCLIKnowsTheSyntax(t *testing.T) {
	node := testenv.StartNode(t)
	for command, want := range map[string]string{
		"UUID.NEXT":        "[V4|V7] [count]",
		"SADD":             "pool code [code ...]",
		"SNOWFLAKE.CREATE": "generator [LAYOUT preset] [BITS time worker sequence]",
		"HELLO":            "[protover [AUTH username password] [SETNAME name]]",
		"CLIENT TRACKING":  "ON OPTIN|OFF",
	} {
		if got := redisTool(t, node, "redis-cli", "", strings.Fields("help "+command)...); !strings.Contains(got, want) {
			t.Errorf("help %s: got %q", command, got)
		}
	}
}

func TestRedisBenchmark(t *testing.T) {
	node := testenv.StartNode(t)
	for _, args := range []string{"-t ping,incr,get,spop", "-P 10 INCR piped", "-P 10 SNOWFLAKE.NEXT"} {
		if got := redisTool(t, node, "redis-benchmark", "", strings.Fields("-q -n 2000 "+args)...); !strings.Contains(got, "requests per second") {
			t.Errorf("%s: got %q", args, got)
		}
	}
	check[int64](t, "2001")(node.Client().Incr(t.Context(), "counter:__rand_int__").Result())
}
