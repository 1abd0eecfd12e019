package sequences

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"idmint/integration/faults/talk"
	"idmint/testenv"
)

var million = flag.Bool("million", false, "run TestManyKeys with a million keys instead of ten thousand")

// drawFromTenants draws once from every stride-th of the keys, and requires the reply want.
func drawFromTenants(t *testing.T, node *testenv.Node, keys, stride int, want int64) {
	t.Helper()
	const clients, depth = 50, 100
	client := node.Client()
	var group errgroup.Group
	group.SetLimit(clients)
	for first := 0; first < keys; first += depth * stride {
		group.Go(func() error {
			replies, err := client.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
				for i := first; i < min(keys, first+depth*stride); i += stride {
					pipe.Incr(t.Context(), "tenant:"+strconv.Itoa(i))
				}
				return nil
			})
			for _, reply := range replies {
				if err == nil && reply.(*redis.IntCmd).Val() != want {
					return fmt.Errorf("%v, want %d", reply, want)
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestEvictedKeysGoOnWithoutAGap(t *testing.T) {
	const keys = 1000
	onEachStore(t, func(t *testing.T, node *testenv.Node, user *talk.Conn) {
		for round := range int64(3) {
			drawFromTenants(t, node, keys, 1, round+1)
			testenv.Eventually(t, "all but 100 keys to be given back", func() bool {
				held := 0
				for i := range keys {
					if user.Field("held", "SEQ.INFO tenant:%d", i) != "0" {
						held++
					}
				}
				return held <= 100
			})
		}
		user.Script(fmt.Sprintf("DBSIZE => %d", keys))
	}, "--max-keys", "100")
}

func TestManyKeys(t *testing.T) {
	keys := 10_000
	if *million {
		keys = 1_000_000
	}
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		node := testenv.StartNode(t, storeArgs...)
		start := time.Now()
		drawFromTenants(t, node, keys, 1, 1)
		drawing, peak := time.Since(start), peakMemoryMiB(t, node)
		start = time.Now()
		node.Stop(t)
		t.Logf("%d keys: drawn in %v with a peak of %d MiB; stopped in %v", keys, drawing, peak, time.Since(start))
		if peak >= 1024 {
			t.Errorf("the node used %d MiB", peak)
		}
		node.Restart(t)
		drawFromTenants(t, node, keys, keys/1000, 2)
	})
}

func peakMemoryMiB(t *testing.T, node *testenv.Node) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Pid()))
	if err != nil {
		t.Fatal(err)
	}
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	if err != nil {
		t.Fatal(err)
	}
	return kib / 1024
}
