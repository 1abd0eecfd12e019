package clients_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"idmint/testenv"
)

// Patterns of replies, and a snowflake with a known time.
const (
	snowflake = `\d{19}`
	objectID  = `[0-9a-f]{24}`
	code      = `\w{4}-\w{4}-\w{4}-\w{4}`
	tweetID   = "1307025659294674945"
)

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			node := testenv.StartNode(t, "--password", "sesame")
			ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: node.Addr, Password: "sesame", Protocol: protocol})
			defer client.Close()
			check[int64](t, "1")(client.Incr(ctx, "k").Result())
			check[int64](t, "11")(client.IncrBy(ctx, "k", 10).Result())
			check[[]any](t, `\[11 <nil>\]`)(client.MGet(ctx, "k", "none").Result())
			check[bool](t, "false")(client.SetNX(ctx, "k", 0, 0).Result())
			check[string](t, snowflake)(client.Do(ctx, "SNOWFLAKE.NEXT").Text())
			check[[]string](t, `\[`+objectID+" "+objectID+`\]`)(client.Do(ctx, "OBJECTID.NEXT", 2).StringSlice())
			check[any](t, `.*time_ms.1600454175195.*`)(client.Do(ctx, "SNOWFLAKE.DECODE", tweetID).Result())
			check[any](t, ".*welcome.*")(client.Do(ctx, "COUPON.GENERATE", "welcome", 2).Result())
			check[string](t, code)(client.SPop(ctx, "welcome").Result())
			check[[]string](t, `\[`+code+`\]`)(client.SPopN(ctx, "welcome", 5).Result())
			check[*redis.ClientInfo](t, ".*go-redis.*")(client.ClientInfo(ctx).Result())
			check[map[string]*redis.CommandInfo](t, ".*snowflake.next.*")(client.Command(ctx).Result())
			if err := client.SPop(ctx, "welcome").Err(); !errors.Is(err, redis.Nil) {
				t.Errorf("an empty pool gives %v", err)
			}
			for key, pipeline := range map[string]redis.Pipeliner{"plain": client.Pipeline(), "multi": client.TxPipeline()} {
				checkPipeline(t, pipeline, key)
			}
		})
	}
}

func checkPipeline(t *testing.T, pipeline redis.Pipeliner, key string) {
	ids := make([]*redis.IntCmd, 20_000)
	for i := range ids {
		ids[i] = pipeline.Incr(t.Context(), key)
	}
	if _, err := pipeline.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	for i, id := range ids {
		if id.Val() != int64(i+1) {
			t.Fatalf("%s: reply %d is %d", key, i, id.Val())
		}
	}
}

func TestRueidis(t *testing.T) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{testenv.StartNode(t).Addr}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, b := t.Context(), client.B()
	for i, result := range client.DoMulti(ctx, b.Incr().Key("k").Build(), b.Incr().Key("k").Build(), b.Incr().Key("k").Build()) {
		check[int64](t, fmt.Sprint(i+1))(result.AsInt64())
	}
	check[int64](t, snowflake)(client.Do(ctx, b.Arbitrary("SNOWFLAKE.NEXT").Build()).AsInt64())
	check[string](t, objectID)(client.Do(ctx, b.Arbitrary("OBJECTID.NEXT").Build()).ToString())
	check[int64](t, "1")(client.Do(ctx, b.Sadd().Key("p").Member("A1").Build()).AsInt64())
	check[[]string](t, `\[A1\]`)(client.Do(ctx, b.Spop().Key("p").Count(2).Build()).AsStrSlice())

	if got, err := client.DoCache(ctx, b.Get().Key("k").Cache(), time.Minute).AsInt64(); err == nil {
		t.Errorf("%d went into the client's cache", got)
	}
	transaction := client.DoMulti(ctx, b.Multi().Build(), b.Incr().Key("k").Build(), b.Exec().Build())
	check[[]int64](t, `\[4\]`)(transaction[2].AsIntSlice())
}

func TestRedigo(t *testing.T) {
	conn, err := redigo.Dial("tcp", testenv.StartNode(t).Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	check[int64](t, "1")(redigo.Int64(conn.Do("INCR", "k")))
	check[int64](t, snowflake)(redigo.Int64(conn.Do("SNOWFLAKE.NEXT")))
	check[string](t, objectID)(redigo.String(conn.Do("OBJECTID.NEXT")))
	check[int64](t, "1")(redigo.Int64(conn.Do("SADD", "p", "A1")))
	check[string](t, "A1")(redigo.String(conn.Do("SPOP", "p")))
	if err := errors.Join(conn.Send("MULTI"), conn.Send("INCR", "k"), conn.Send("INCR", "k")); err != nil {
		t.Fatal(err)
	}
	check[[]int64](t, `\[2 3\]`)(redigo.Int64s(conn.Do("EXEC")))
	if _, err := conn.Do("DEL", "k"); err == nil || !strings.Contains(err.Error(), "repeat IDs") {
		t.Errorf("DEL gives %v", err)
	}
	check[int64](t, "4")(redigo.Int64(conn.Do("INCR", "k")))
}
