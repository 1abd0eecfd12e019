package takeover

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"idmint/remote"
)

// Connections is how many commands the target gets at once. The server commits
// them together, and one wait for the other nodes then serves them all.
const Connections = 250

// Target is the idmint server that takes the counters over.
type Target struct{ client *redis.Client }

// NewTarget wraps a client. Every command that it will send is safe to repeat.
func NewTarget(client *redis.Client) *Target { return &Target{client} }

// inspect returns what idmint has under the counters' keys.
func (t *Target) inspect(ctx context.Context, counters []Counter) ([]sequence, error) {
	pipe := t.client.Pipeline()
	infos := make([]*redis.MapStringInterfaceCmd, len(counters))
	for i, counter := range counters {
		infos[i] = redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", counter.Key)
		_ = pipe.Process(ctx, infos[i]) // only queues
	}
	_, _ = pipe.Exec(ctx) // each command carries its own error
	sequences := make([]sequence, len(counters))
	for i, info := range infos {
		var err error
		if sequences[i], err = parseInfo(info); err != nil {
			return nil, fmt.Errorf("asking idmint about %q: %w", counters[i].Key, err)
		}
	}
	return sequences, nil
}

// sequenceInfo is the part of SEQ.INFO that a takeover needs.
type sequenceInfo struct {
	Floor    int64  `redis:"floor"`
	Mark     int64  `redis:"mark"`
	Max      int64  `redis:"max"`
	Scramble int64  `redis:"scramble"`
	Format   string `redis:"format"`
}

func parseInfo(reply *redis.MapStringInterfaceCmd) (sequence, error) {
	info, err := remote.Scan[sequenceInfo](reply)
	switch {
	case redis.HasErrorPrefix(err, "no such"):
		return sequence{}, nil
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return sequence{unfit: "in idmint this key is a coupon pool"}, nil
	case remote.Refused(err):
		return sequence{unfit: "idmint answered: " + err.Error()}, nil
	case err != nil:
		return sequence{}, err
	case info.Scramble != 0 || info.Format != "":
		return sequence{unfit: "in idmint this key is scrambled or formatted, so it cannot continue a plain counter"}, nil
	}
	return sequence{exists: true, floor: info.Floor, mark: info.Mark, max: info.Max}, nil
}

// apply carries the outcomes out, and rewrites those that the server refuses.
func (t *Target) apply(ctx context.Context, outcomes []Outcome) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Connections)
	for i, outcome := range outcomes {
		if !outcome.Action.Changes() {
			continue
		}
		group.Go(func() error {
			err := t.client.Do(ctx, outcome.command()...).Err()
			if remote.Refused(err) {
				outcomes[i].Action, outcomes[i].Note = Refused, "idmint answered: "+err.Error()
			} else if err != nil {
				return fmt.Errorf("importing %q: %w; it is safe to run this again", outcome.Key, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// command moves the floor and the limit in one step, so that a carved key is served throughout.
func (o Outcome) command() []any {
	switch {
	case o.Action != Created:
		return []any{"SEQ.ALTER", o.Key, "ABOVE", o.Floor, "MAX", o.Max}
	case o.Max != unlimited:
		return []any{"SEQ.CREATE", o.Key, "START", o.Floor + 1, "MAX", o.Max}
	default:
		return []any{"SEQ.CREATE", o.Key, "START", o.Floor + 1}
	}
}
