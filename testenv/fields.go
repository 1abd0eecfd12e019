package testenv

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Fields sends a command that answers with a map, and returns its values as text. Nil becomes "".
func Fields(t testing.TB, client *redis.Client, args ...any) map[string]string {
	t.Helper()
	reply := redis.NewMapStringInterfaceCmd(t.Context(), args...)
	if err := client.Process(t.Context(), reply); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	fields := map[string]string{}
	for name, value := range reply.Val() {
		if fields[name] = ""; value != nil {
			fields[name] = fmt.Sprint(value)
		}
	}
	return fields
}
