// Package snowflakes drives the time-based and random IDs through the built binary.
package snowflakes

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func words(line string) (args []any) {
	for word := range strings.FieldsSeq(line) {
		args = append(args, word)
	}
	return args
}

func do(t *testing.T, client *redis.Client, line string) *redis.Cmd {
	t.Helper()
	cmd := client.Do(t.Context(), words(line)...)
	if cmd.Err() != nil {
		t.Fatalf("%s: %v", line, cmd.Err())
	}
	return cmd
}

func expectError(t *testing.T, client *redis.Client, line, prefix, text string) {
	t.Helper()
	reply, err := client.Do(t.Context(), words(line)...).Result()
	if err == nil || !strings.HasPrefix(err.Error(), prefix+" ") || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, %v; want %s with %q", line, reply, err, prefix, text)
	}
}

// texts flattens a reply that must consist of bulk strings.
func texts(t *testing.T, reply any) (all []string) {
	switch reply := reply.(type) {
	case string:
		return []string{reply}
	case []any:
		for _, element := range reply {
			all = append(all, texts(t, element)...)
		}
	default:
		t.Errorf("%v is a %[1]T, not a bulk string", reply)
	}
	return all
}

// pipeline sends a draw many times over and returns all the IDs.
func pipeline(t *testing.T, client *redis.Client, line string, times int) (ids []string) {
	pipe := client.Pipeline()
	for range times {
		pipe.Do(t.Context(), words(line)...)
	}
	cmds, err := pipe.Exec(t.Context())
	if err != nil {
		t.Errorf("%s: %v", line, err)
		return nil
	}
	for _, cmd := range cmds {
		ids = append(ids, texts(t, cmd.(*redis.Cmd).Val())...)
	}
	return ids
}

// fields returns a map reply with its values as text.
func fields(t *testing.T, client *redis.Client, line string) map[string]string {
	t.Helper()
	named := map[string]string{}
	for name, value := range do(t, client, line).Val().(map[any]any) {
		named[name.(string)] = fmt.Sprint(value)
	}
	return named
}

func number(t *testing.T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// nextParts draws a snowflake and has it decoded.
func nextParts(t *testing.T, client *redis.Client, generator string) map[string]string {
	t.Helper()
	return fields(t, client, fmt.Sprint("SNOWFLAKE.DECODE ", generator, " ", do(t, client, "SNOWFLAKE.NEXT "+generator).Val()))
}

func timeOf(t *testing.T, parts map[string]string) time.Time {
	t.Helper()
	return time.UnixMilli(number(t, parts["time_ms"]))
}

// compareIDs orders decimal numbers, and texts of one length.
func compareIDs(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

func expectRising(t *testing.T, ids []string, count int) {
	t.Helper()
	if len(ids) != count {
		t.Errorf("got %d IDs, want %d", len(ids), count)
	}
	for i := 1; i < len(ids); i++ {
		if compareIDs(ids[i-1], ids[i]) >= 0 {
			t.Errorf("%s came after %s", ids[i], ids[i-1])
			return
		}
	}
}

func expectDistinct(t *testing.T, ids []string, count int) {
	t.Helper()
	expectRising(t, slices.SortedFunc(slices.Values(ids), compareIDs), count)
}
