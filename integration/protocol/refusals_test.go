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

// Client libraries and monitors send these by themselves, on a connection that they go on using.
func TestWhatClientsProbeForIsAnswered(t *testing.T) {
	client := resptest.Dial(t, testenv.StartNode(t).Addr)
	for line, parts := range map[string]string{
		"INFO": "redis_version: redis_mode:standalone role:master loading:0 run_id: used_memory: connected_clients: " +
			"blocked_clients: total_commands_processed: total_connections_received:",
		"info replication":              "role:master",
		"CONFIG GET databases":          "*2 databases",
		"GET __Booksleeve_TieBreak":     "$-1",
		"CLUSTER SLOTS":                 "-ERR cluster",
		"SENTINEL MASTERS":              "-ERR",
		"SUBSCRIBE channel":             "-ERR",
		"CLIENT MAINT_NOTIFICATIONS ON": "-ERR",
	} {
		client.Send(line + "\r\n")
		reply := client.Reply()
		for part := range strings.FieldsSeq(parts) {
			if !strings.Contains(reply, part) {
				t.Errorf("%s answered %q, which lacks %q", line, reply, part)
			}
		}
	}
}

func TestADroppedKeyComesBackWithItsLimitAndMode(t *testing.T) {
	client := resptest.Dial(t, testenv.StartNode(t).Addr)
	for key, revive := range map[string][2]string{"drawn": {"INCR drawn", ":2"}, "set": {"SET set 2", "+OK"}, "setnx": {"SETNX setnx 2", ":1"}} {
		client.Check("SEQ.CREATE "+key+" MAX 3 STRICT", "+OK")
		client.Check("INCR "+key, ":1")
		client.Check("SEQ.DROP "+key, "+OK")
		client.Check("SET "+key+" 4", "-ERR 4 is above the MAX")
		client.Check("SETNX "+key+" 4", "-ERR 4 is above the MAX")
		client.Check(revive[0], revive[1])
		client.Check("SEQ.TAKE "+key+" ref", resptest.Bulk("3"))
		client.Check("INCR "+key, "-ERR the sequence is exhausted")
	}
}
