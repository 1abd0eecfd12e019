package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"idmint/backends"
	"idmint/glob"
)

const (
	maxPatternBytes = 1024
	defaultScan     = 100
	maxScan         = 10_000 // keys in one query
)

// KeyStore is the store's view of the key space that sequences and pools share.
type KeyStore interface {
	Read(ctx context.Context, ids ...backends.MarkID) ([]backends.Mark, error)
	Keys(ctx context.Context, cursor uint64, count int) (marks []backends.Mark, next uint64, err error)
	CountKeys(ctx context.Context) (int64, error)
}

type keyspace struct{ store KeyStore }

func (k keyspace) commands() []Command {
	commands := []Command{
		{
			Name: "EXISTS", Syntax: "key ...", Arity: -2, Keys: AllKeys, Run: k.exists,
			Summary: "Counts the keys that are sequences or pools.", Reply: "An integer.",
		},
		{
			Name: "TYPE", Syntax: "key", Arity: 2, Keys: FirstKey, Run: k.keyType, Overlap: ByKey,
			Summary: "Tells a sequence from a pool.", Reply: "`string` for a sequence, `set` for a pool, or `none`.",
		},
		{
			Name: "TTL", Syntax: "key", Arity: 2, Keys: FirstKey, Run: k.timeToLive, Overlap: ByKey,
			Summary: "Says that a key never expires.", Reply: "-1, or -2 for an unknown key.",
		},
		{
			Name: "PTTL", Syntax: "key", Arity: 2, Keys: FirstKey, Run: k.timeToLive, Overlap: ByKey,
			Summary: "Is the same as TTL.", Reply: "-1 or -2.",
		},
		{
			Name: "SCAN", Syntax: "cursor [MATCH pattern] [COUNT n] [TYPE type]", Arity: -2, Run: k.scan,
			Summary: "Walks the keys that the user may see, from cursor 0.",
			Reply:   fmt.Sprintf("The next cursor (0 at the end) and an array. COUNT is a hint: %d unless given, and at most %d.", defaultScan, maxScan),
		},
		{
			Name: "KEYS", Syntax: "pattern", Arity: 2, Run: k.keys,
			Summary: "Lists the matching keys that the user may see.", Reply: "An array. It reads every key; prefer SCAN on a large store.",
		},
		{Name: "DBSIZE", Arity: 1, Run: k.size, Summary: "Counts the keys that the user may see.", Reply: "An integer."},
	}
	for i := range commands {
		commands[i].Group, commands[i].Role, commands[i].Waits = KeyGroup, Read, true
	}
	return commands
}

func typeOfKey(mark backends.Mark) string {
	switch {
	case !mark.Listed:
		return "none"
	case mark.Definition == backends.PoolDefinition:
		return "set"
	default:
		return "string"
	}
}

// read calls each with the mark of every argument.
func (k keyspace) read(c *Call, each func(backends.Mark)) error {
	for keys := range slices.Chunk(c.Args[1:], maxScan) {
		ids := make([]backends.MarkID, len(keys))
		for i, key := range keys {
			ids[i] = backends.KeyMarks.With(string(key))
		}
		marks, err := k.store.Read(c.Context(), ids...)
		if err != nil {
			return err
		}
		for _, mark := range marks {
			each(mark)
		}
	}
	return nil
}

func (k keyspace) exists(c *Call) error {
	var count int64
	err := k.read(c, func(mark backends.Mark) {
		if mark.Listed {
			count++
		}
	})
	c.Int(count)
	return err
}

func (k keyspace) keyType(c *Call) error {
	return k.read(c, func(mark backends.Mark) { c.Status(typeOfKey(mark)) })
}

func (k keyspace) timeToLive(c *Call) error {
	return k.read(c, func(mark backends.Mark) {
		if mark.Listed {
			c.Int(-1)
		} else {
			c.Int(-2)
		}
	})
}

// keyFilter is the options of a SCAN.
type keyFilter struct {
	pattern, keyType string // an empty type is any
	count            int
}

// page appends the keys of one query that pass the filter and that the user may see.
func (k keyspace) page(c *Call, keys []string, cursor uint64, filter keyFilter) ([]string, uint64, error) {
	marks, next, err := k.store.Keys(c.Context(), cursor, filter.count)
	for _, mark := range marks {
		key, _ := mark.ID.Under(backends.KeyMarks)
		if c.Permit(key) == nil && glob.Match(filter.pattern, key) && (filter.keyType == "" || filter.keyType == typeOfKey(mark)) {
			keys = append(keys, key)
		}
	}
	return keys, next, err
}

func (k keyspace) matching(c *Call, pattern string) (keys []string, err error) {
	for cursor := uint64(0); ; {
		keys, cursor, err = k.page(c, keys, cursor, keyFilter{pattern: pattern, count: maxScan})
		if err != nil || cursor == 0 {
			return keys, err
		}
	}
}

func (k keyspace) scan(c *Call) error {
	cursor, err := strconv.ParseUint(c.Text(1), 10, 64)
	if err != nil {
		return errors.New("invalid cursor")
	}
	filter := keyFilter{pattern: "*", count: defaultScan}
	for i := 2; i < len(c.Args); i += 2 {
		if err := filter.set(c, i); err != nil {
			return err
		}
	}
	keys, next, err := k.page(c, nil, cursor, filter)
	c.Array(2)
	c.BulkString(strconv.FormatUint(next, 10))
	c.Strings(keys)
	return err
}

// set reads the option at argument i. Unlike Parse it follows Redis: terse errors, and the last one wins.
func (f *keyFilter) set(c *Call, i int) (err error) {
	switch {
	case i+1 == len(c.Args):
		return ErrSyntax
	case c.Is(i, "MATCH"):
		f.pattern, err = c.pattern(i + 1)
	case c.Is(i, "TYPE"):
		f.keyType = strings.ToLower(c.Text(i + 1))
	case c.Is(i, "COUNT"):
		var count int64
		if count, err = c.Integer(i + 1); err == nil && count < 1 {
			return ErrSyntax
		}
		f.count = int(min(count, maxScan))
	default:
		return ErrSyntax
	}
	return err
}

func (k keyspace) keys(c *Call) error {
	pattern, err := c.pattern(1)
	if err != nil {
		return err
	}
	keys, err := k.matching(c, pattern)
	c.Strings(keys)
	return err
}

func (k keyspace) size(c *Call) error {
	if c.Restricted() {
		keys, err := k.matching(c, "*")
		c.Int(int64(len(keys)))
		return err
	}
	count, err := k.store.CountKeys(c.Context())
	c.Int(count)
	return err
}

func (c *Call) pattern(i int) (string, error) {
	if len(c.Args[i]) > maxPatternBytes {
		return "", fmt.Errorf("the pattern has %d bytes; the limit is %d", len(c.Args[i]), maxPatternBytes)
	}
	return c.Text(i), nil
}
