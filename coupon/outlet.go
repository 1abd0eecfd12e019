package coupon

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"idmint/backends"
)

// stagingLife removes a staging set whose loader never came back.
const stagingLife = 24 * time.Hour

// outlet is the outside Redis that batches are published to.
type outlet struct{ redis *redis.Client }

func setKey(b *batch) string     { return b.Pool + ":" + strconv.FormatInt(b.ID, 10) }
func stagingKey(b *batch) string { return setKey(b) + ":staging:" + strconv.FormatInt(b.Staging, 10) }
func listKey(b *batch) string    { return b.Pool + ":sets" }
func markerKey(b *batch) string  { return b.Pool + ":published" }

func unreachable(err error) error {
	if err == nil {
		return nil
	}
	return backends.Unavailable(fmt.Errorf("the Redis of --publish-redis: %w", err))
}

// checkPolicy refuses a Redis that may evict keys which have no expiry.
func (o *outlet) checkPolicy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	info := o.redis.InfoMap(ctx, "memory")
	if err := info.Err(); err != nil {
		return unreachable(err)
	}
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "noeviction" && !strings.HasPrefix(policy, "volatile-") {
		return hopeless{fmt.Errorf("the Redis of --publish-redis may evict the sets: its maxmemory-policy is %q; set it to noeviction", policy)}
	}
	return nil
}

// stage adds codes to the batch's staging set and returns its size.
func (o *outlet) stage(ctx context.Context, b *batch, codes []string) (int64, error) {
	pipe := o.redis.TxPipeline()
	pipe.SAdd(ctx, stagingKey(b), codes)
	pipe.Expire(ctx, stagingKey(b), stagingLife)
	size := pipe.SCard(ctx, stagingKey(b))
	_, err := pipe.Exec(ctx)
	return size.Val(), unreachable(err)
}

func (o *outlet) unstage(ctx context.Context, b *batch) error {
	return unreachable(o.redis.Unlink(ctx, stagingKey(b)).Err())
}

// listScript shows a staging set to consumers, unless that has been done or ruled out before.
// Its reads come first, so that a key of the wrong type stops it before any write.
var listScript = redis.NewScript(`
local staging, set, list, marker = unpack(KEYS)
if redis.call('SISMEMBER', marker, ARGV[1]) == 1 then return 1 end
if redis.call('SCARD', staging) ~= tonumber(ARGV[2]) then return 0 end
redis.call('LLEN', list)
redis.call('SADD', marker, ARGV[1])
redis.call('RENAME', staging, set)
redis.call('PERSIST', set)
redis.call('RPUSH', list, set)
return 1`)

// list may be repeated: it never brings back a code that was popped.
func (o *outlet) list(ctx context.Context, b *batch) error {
	listed, err := listScript.Run(ctx, o.redis, []string{stagingKey(b), setKey(b), listKey(b), markerKey(b)}, b.ID, b.Count).Bool()
	if err == nil && !listed {
		return hopeless{errors.New("the Redis of --publish-redis lost the batch's set, which consumers may have seen; it is not sent again")}
	}
	return unreachable(err)
}

// withdraw deletes the batch's sets. The marker keeps a loader that wakes late from listing one.
func (o *outlet) withdraw(ctx context.Context, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	pipe := o.redis.TxPipeline()
	pipe.SAdd(ctx, markerKey(b), b.ID)
	pipe.Unlink(ctx, setKey(b), stagingKey(b))
	pipe.LRem(ctx, listKey(b), 0, setKey(b))
	_, err := pipe.Exec(ctx)
	return unreachable(err)
}

func (o *outlet) remove(ctx context.Context, b *batch, code string) error {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	return unreachable(o.redis.SRem(ctx, setKey(b), code).Err())
}

// sizes returns how many codes are left in each batch's set.
func (o *outlet) sizes(ctx context.Context, batches []*batch) ([]int64, error) {
	pipe := o.redis.Pipeline()
	replies := make([]*redis.IntCmd, len(batches))
	for i, b := range batches {
		replies[i] = pipe.SCard(ctx, setKey(b))
	}
	_, err := pipe.Exec(ctx)
	sizes := make([]int64, len(batches))
	for i, reply := range replies {
		sizes[i] = reply.Val()
	}
	return sizes, unreachable(err)
}
