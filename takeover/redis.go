package takeover

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"idmint/remote"
)

// Redis is the INCR counters of a Redis whose keys match a glob.
type Redis struct {
	Client *redis.Client
	Match  string
}

// Counters implements Source.
func (r Redis) Counters(ctx context.Context) ([]Counter, error) {
	scan := r.Client.Scan(ctx, 0, r.Match, chunkKeys).Iterator()
	keys := slices.Sorted(scan.Vals(ctx)) // SCAN may return a key twice
	if err := scan.Err(); err != nil {
		return nil, err
	}
	var counters []Counter
	for chunk := range slices.Chunk(slices.Compact(keys), chunkKeys) {
		read, err := r.read(ctx, chunk)
		if err != nil {
			return nil, err
		}
		counters = append(counters, read...)
	}
	return counters, nil
}

func (r Redis) read(ctx context.Context, keys []string) ([]Counter, error) {
	pipe := r.Client.Pipeline()
	values, lives := make([]*redis.StringCmd, len(keys)), make([]*redis.DurationCmd, len(keys))
	for i, key := range keys {
		// One byte more than the longest integer, so that a large value is never fetched.
		values[i], lives[i] = pipe.GetRange(ctx, key, 0, int64(len("-9223372036854775808"))), pipe.PTTL(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // each command carries its own error
	counters := make([]Counter, len(keys))
	for i, key := range keys {
		text, err := values[i].Result()
		if redis.HasErrorPrefix(err, "WRONGTYPE") {
			counters[i] = Counter{Key: key, Unfit: "not a string"}
			continue
		}
		if err := errors.Join(err, lives[i].Err()); err != nil {
			return nil, err
		}
		counters[i] = parseCounter(key, text)
		if lives[i].Val() >= 0 {
			counters[i].Unsure = "the key expires in Redis and would count from 1 again there, but never expires in idmint"
		}
	}
	return counters, nil
}

// parseCounter accepts the texts that Redis's INCR accepts.
func parseCounter(key, text string) Counter {
	last, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil || strconv.FormatInt(last, 10) != text:
		return Counter{Key: key, Unfit: "not an integer"}
	case last < 0:
		return Counter{Key: key, Unfit: "negative"}
	}
	return Counter{Key: key, Last: last}
}

// Carve implements Source. An INCRBY that is sent twice wastes a gap: the reply names the later one.
func (r Redis) Carve(ctx context.Context, counters []Counter, size int64) ([]Counter, error) {
	pipe := r.Client.Pipeline()
	ends := make([]*redis.IntCmd, len(counters))
	for i, counter := range counters {
		ends[i] = pipe.IncrBy(ctx, counter.Key, size)
	}
	_, _ = pipe.Exec(ctx) // each command carries its own error
	carved := make([]Counter, len(counters))
	for i, counter := range counters {
		switch end, err := ends[i].Result(); {
		case remote.Refused(err):
			carved[i] = Counter{Key: counter.Key, Unfit: "Redis answered: " + err.Error()}
		case err != nil:
			return nil, err
		default:
			carved[i] = Counter{Key: counter.Key, Last: end - size}
		}
	}
	return carved, nil
}
