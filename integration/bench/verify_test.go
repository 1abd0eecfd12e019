//go:build bench && linux

package bench

import (
	"errors"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/redcon"
	"go.mongodb.org/mongo-driver/v2/bson"
)

const (
	// A round is cut into stretches, and all replies of each are kept until they hold stretchIDs.
	// Neighbours in time, on whichever connection, are the IDs most likely to be equal.
	stretches  = 10
	stretchIDs = 50_000

	twitterEpochMillis = 1288834974657
	defaultLead        = 20 * time.Millisecond
)

var (
	refusal   = regexp.MustCompile(`(?m)^\$?-`)
	printSeed = maphash.MakeSeed()
	// keptReplies serves round after round, so that its pages are not faulted in while the clock runs.
	keptReplies = slices.Repeat([]byte{1}, stretches*stretchIDs*48)
)

// shape says what a good ID looks like.
type shape struct {
	integer bool
	// parse returns the time in the ID, if tick is not zero.
	parse func(id string) (time.Time, error)
	tick  time.Duration
}

var (
	counterShape   = shape{integer: true, parse: matching(`^[1-9]\d*$`)}
	oneShape       = shape{integer: true, parse: matching(`^1$`)}
	scrambledShape = shape{parse: matching(`^[1-9]\d{11}$`)}
	couponShape    = shape{parse: matching(`^[0-9A-Za-z]{4}(-[0-9A-Za-z]{4}){3}$`)}
	snowflakeShape = shape{tick: time.Millisecond, parse: func(id string) (time.Time, error) {
		n, err := strconv.ParseInt(id, 10, 64)
		return time.UnixMilli(n>>22 + twitterEpochMillis), err
	}}
	objectIDShape = shape{tick: time.Second, parse: func(id string) (time.Time, error) {
		parsed, err := bson.ObjectIDFromHex(id)
		return parsed.Timestamp(), err
	}}
	uuidShape = shape{tick: time.Millisecond, parse: func(id string) (time.Time, error) {
		parsed, err := uuid.Parse(id)
		return time.Unix(parsed.Time().UnixTime()), err
	}}
)

func matching(pattern string) func(string) (time.Time, error) {
	compiled := regexp.MustCompile(pattern)
	return func(id string) (time.Time, error) {
		if !compiled.MatchString(id) {
			return time.Time{}, errors.New("it does not match " + pattern)
		}
		return time.Time{}, nil
	}
}

// judge wants a timestamp between the request and the reply, give or take rounding and the allowed lead.
func (s shape) judge(id string, sent, answered time.Time) error {
	stamp, err := s.parse(id)
	if err != nil {
		return fmt.Errorf("bad ID %q: %w", id, err)
	}
	if s.tick > 0 && (stamp.Before(sent.Add(-s.tick-time.Millisecond)) || stamp.After(answered.Add(defaultLead+time.Millisecond))) {
		return fmt.Errorf("ID %s has a dishonest time: %v after its request, which was answered in %v", id, stamp.Sub(sent), answered.Sub(sent))
	}
	return nil
}

type sample struct {
	flight
	answered time.Duration
	replies  []byte
}

// sampler keeps replies during a round, to be parsed after it.
type sampler struct {
	stretch, stretchEnd time.Duration
	wanted              int
	kept                []byte
	samples             []sample
}

func newSampler(window time.Duration) *sampler {
	return &sampler{stretch: window / stretches, kept: keptReplies[:0], samples: make([]sample, 0, stretches*stretchIDs)}
}

func (s *sampler) offer(f flight, now time.Duration, replies []byte, ids int) {
	if now >= s.stretchEnd {
		s.stretchEnd, s.wanted = now+s.stretch, stretchIDs
	}
	if s.wanted <= 0 {
		return
	}
	s.wanted -= ids
	s.kept = append(s.kept, replies...)
	s.samples = append(s.samples, sample{f, now, s.kept[len(s.kept)-len(replies):]})
}

// verify judges every kept ID and returns their fingerprints.
func (s *sampler) verify(played script, start time.Time) ([]uint64, error) {
	var prints []uint64
	var ids []string
	for _, kept := range s.samples {
		ids = appendIDs(ids[:0], kept.replies)
		if len(ids) != played.ids {
			return nil, fmt.Errorf("%d IDs where %d were due: %.200q", len(ids), played.ids, kept.replies)
		}
		sent, answered := start.Add(kept.due), start.Add(kept.answered)
		for i, id := range ids {
			if err := played.shape.judge(id, sent, answered); err != nil {
				return nil, err
			}
			key := ""
			if kept.burst.keys != nil {
				key = kept.burst.keys[i]
			}
			prints = append(prints, fingerprint(key, id))
		}
	}
	return prints, nil
}

// appendIDs collects the integers and bulk strings in replies, at any depth.
func appendIDs(ids []string, replies []byte) []string {
	for {
		length, reply := redcon.ReadNextRESP(replies)
		if length == 0 {
			return ids
		}
		replies = replies[length:]
		switch reply.Type {
		case redcon.Array:
			ids = appendIDs(ids, reply.Data)
		case redcon.Integer, redcon.Bulk:
			ids = append(ids, string(reply.Data))
		}
	}
}

// fingerprint can raise a false alarm (once in 15,000 runs of 50 million) but never hides a duplicate.
func fingerprint(key, id string) uint64 { return maphash.Comparable(printSeed, [2]string{key, id}) }

// duplicates reorders prints and returns how many repeat another.
func duplicates(prints []uint64) int {
	slices.Sort(prints)
	return len(prints) - len(slices.Compact(prints))
}
