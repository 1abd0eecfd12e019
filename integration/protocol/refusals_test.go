package protocol_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"idmint/server/resptest"
	"idmint/testenv"
)

func TestNoRedisCommandTakesASequenceBack(t *testing.T) {
	node := startWithConfig(t, "[[sequences]]\nmatch = 'day:*'\nignore_expire = true\n")
	client := resptest.Dial(t, node.Addr)
	client.Check("INCRBY k 10", ":10")
	for _, line := range []string{
		"DEL k", "UNLINK k", "GETDEL k", "EXPIRE k 0", "PEXPIRE k 0", "EXPIREAT k 1", "PEXPIREAT k 1", "SETEX k 1 0", "DECR k",
		"DECRBY k 5", "GETSET k 0", "MSET k 0", "RENAME k j", "FLUSHALL", "FLUSHDB ASYNC", "WATCH k", "SMEMBERS k", "SREM k x",
	} {
		client.Check(line, "-ERR "+strings.Fields(line)[0]+" is refused: ")
	}
	for _, line := range []string{"SET k 3", "SET k 20 EX 1", "INCRBY k -1", "INCRBY k 0", "SELECT 1", "CLIENT TRACKING ON", "CLIENT CACHING YES"} {
		client.Check(line, "-ERR ")
	}
	client.Check("INCR k", ":11")

	client.Check("INCR day:1", ":1")
	client.Check("EXPIRE day:1 0", ":1")
	client.Check("PEXPIREAT day:1 soon", "-ERR value is not an integer")
	client.Check("INCR day:1", ":2")
	client.Check("TTL day:1", ":-1")
}

func TestTheManualHasEveryCommandOfTheBinary(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	names, err := testenv.StartNode(t).Client().CommandList(t.Context(), nil).Result()
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		title := regexp.QuoteMeta(strings.ToUpper(strings.ReplaceAll(name, "|", " ")))
		if !strings.HasSuffix(name, "|help") && !regexp.MustCompile("(?m)^\\| `"+title+"[ `]").Match(manual) {
			t.Errorf("%s is missing; add its family to commands/reference_test.go", name)
		}
	}
}
