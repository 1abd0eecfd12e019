package sequences

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"idmint/integration/faults/talk"
	"idmint/testenv"
)

// drawFromTenants draws once from each of the keys, and requires the reply want.
func drawFromTenants(t *testing.T, node *testenv.Node, keys int, want int64) {
	t.Helper()
	const clients, depth = 50, 100
	client := node.Client()
	var group errgroup.Group
	group.SetLimit(clients)
	for first := 0; first < keys; first += depth {
		group.Go(func() error {
			replies, err := client.Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
				for i := first; i < min(keys, first+depth); i++ {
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
			drawFromTenants(t, node, keys, round+1)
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

func TestACleanStopGivesBackEveryKey(t *testing.T) {
	const keys = 10_000
	testenv.EachStore(t, func(t *testing.T, storeArgs []string) {
		node := testenv.StartNode(t, storeArgs...)
		drawFromTenants(t, node, keys, 1)
		node.Stop(t)
		node.Restart(t)
		drawFromTenants(t, node, keys, 2)
	})
}
