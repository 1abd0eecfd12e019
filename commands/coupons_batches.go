package commands

import (
	"errors"
	"fmt"
	"time"

	"idmint/coupon"
)

func (f couponFamily) batchCommands() []Command {
	return []Command{{
		Name: "COUPON.GENERATE", Syntax: "pool count [NAME label] [PATTERN p] [ALPHABET a] [EXPIRES time] [DENSE] [TO REDIS]",
		Summary: "Adds a batch of random codes to a pool.",
		Reply: "The batch's map, as from COUPON.BATCH, after waiting up to 1 s for it to go live. " +
			"The same NAME in a pool returns the same batch, or an error if the arguments differ.",
		Arity: -3, Role: Admin, Keys: FirstKey, Waits: true, Run: f.generate,
	}, {
		Name: "COUPON.BATCH", Syntax: "id",
		Summary: "Describes a batch and its progress.",
		Reply: "A map of `id`, `pool`, `name`, `state` (`queued`, `loading`, `live`, `drained`, `expired`, `failed` or `void`), " +
			"`stage`, `count`, `loaded`, `issued`, `collisions`, `created`, `expires` and `error`.",
		Arity: 2, Role: Read, Waits: true, Run: f.onBatch(1, f.describeBatch),
	}, {
		Name: "COUPON.BATCHES", Syntax: "pool",
		Summary: "Lists a pool's batches.",
		Reply:   "An array of batch IDs, oldest first; `NOPOOL` if there is no such pool.",
		Arity:   2, Role: Read, Keys: FirstKey, Waits: true, Run: f.listBatches,
	}, {
		Name: "COUPON.POOL", Syntax: "pool",
		Summary: "Describes a pool's stock and refill rule.",
		Reply: "A map of `available`, `issued`, `batches` and `refill` (`off`, `on` or `suspended`), and with a rule " +
			"`refill_below`, `refill_count`, `refill_pattern`, `refill_alphabet`, `refill_valid_days`, `refill_to_redis` " +
			"and `refill_error`; `NOPOOL` if there is no such pool.",
		Arity: 2, Role: Read, Keys: FirstKey, Waits: true, Run: f.describePool,
	}, {
		Name: "COUPON.REFILL", Syntax: "pool [below count [PATTERN p] [ALPHABET a] [VALID days] [TO REDIS] | OFF]",
		Summary: "Has a new batch made whenever a pool's stock falls under a level.",
		Reply:   "OK. A failed batch suspends the rule until it is set again. `OFF` removes it.",
		Arity:   -3, Role: Admin, Keys: FirstKey, Waits: true, Run: f.refill,
	}}
}

// recipeOptions are those that COUPON.GENERATE and COUPON.REFILL share.
func recipeOptions(recipe *coupon.Recipe, toRedis *bool) Options {
	recipe.Pattern, recipe.Alphabet = coupon.DefaultPattern, coupon.DefaultAlphabet
	return Options{
		"PATTERN":  TextOption(&recipe.Pattern),
		"ALPHABET": TextOption(&recipe.Alphabet),
		"TO": {1, func(values [][]byte) error {
			if *toRedis = isKeyword(values[0], "REDIS"); !*toRedis {
				return errors.New("the only target is REDIS")
			}
			return nil
		}},
	}
}

func (f couponFamily) generate(c *Call) (err error) {
	order := coupon.Order{Pool: c.Text(1)}
	if order.Count, err = c.Integer(2); err != nil {
		return err
	}
	options := recipeOptions(&order.Recipe, &order.ToRedis)
	options["DENSE"] = FlagOption(&order.Dense)
	options["NAME"] = Option{1, func(values [][]byte) error {
		if order.Name = string(values[0]); order.Name == "" {
			return errors.New("the label must not be empty")
		}
		return checkLength(values[0], "label")
	}}
	options["EXPIRES"] = Option{1, func(values [][]byte) (err error) {
		if order.Expires, err = time.Parse(time.RFC3339, string(values[0])); err != nil || order.Expires.Unix() <= 0 {
			return errors.New("give a future time in RFC 3339, such as 2030-12-31T23:59:59Z")
		}
		return nil
	}}
	if _, err := c.Parse(3, options); err != nil {
		return err
	}
	return c.batch(f.service.Generate(c.Context(), order))
}

// onBatch makes the Run of a command whose argument i is a batch's ID.
func (f couponFamily) onBatch(i int, run func(c *Call, id int64) error) func(*Call) error {
	return func(c *Call) error {
		id, err := c.Integer(i)
		if err != nil {
			return coupon.ErrNoBatch
		}
		if c.Restricted() {
			info, err := f.service.Batch(c.Context(), id)
			if err != nil {
				return err
			}
			if err := c.Permit(info.Pool); err != nil {
				return err
			}
		}
		return run(c, id)
	}
}

func (f couponFamily) describeBatch(c *Call, id int64) error {
	return c.batch(f.service.Batch(c.Context(), id))
}

func (c *Call) batch(b coupon.BatchInfo, err error) error {
	c.Map(batchIDField("id", b.ID), TextField("pool", b.Pool), TextField("name", b.Name),
		TextField("state", string(b.State)), TextField("stage", string(b.Stage)),
		IntField("count", b.Count), IntField("loaded", b.Loaded), IntField("issued", b.Issued), IntField("collisions", b.Collisions),
		TimeField("created", b.Created), TimeField("expires", b.Expires), TextField("error", b.Error))
	return err
}

func (f couponFamily) listBatches(c *Call) error {
	ids, err := f.service.Batches(c.Context(), c.Text(1))
	c.Array(len(ids))
	for _, id := range ids {
		c.BulkInt(id)
	}
	return err
}

func (f couponFamily) describePool(c *Call) error {
	pool, err := f.service.Pool(c.Context(), c.Text(1))
	stock := []Field{IntField("available", pool.Available), IntField("issued", pool.Issued), IntField("batches", pool.Batches)}
	c.Map(append(stock, refillFields(pool)...)...)
	return err
}

func refillFields(pool coupon.PoolInfo) []Field {
	rule, state := pool.Refill, "on"
	if rule == nil {
		return []Field{TextField("refill", "off")}
	}
	if pool.Suspended != "" {
		state = "suspended"
	}
	return []Field{
		TextField("refill", state), IntField("refill_below", rule.Below), IntField("refill_count", rule.Count),
		TextField("refill_pattern", rule.Pattern), TextField("refill_alphabet", rule.Alphabet),
		IntField("refill_valid_days", rule.ValidDays), {"refill_to_redis", func(c *Call) { c.Bool(rule.ToRedis) }},
		TextField("refill_error", pool.Suspended),
	}
}

func (f couponFamily) refill(c *Call) error {
	if len(c.Args) == 3 {
		if !c.Is(2, "OFF") {
			return fmt.Errorf("%w: give below and count, or OFF", ErrSyntax)
		}
		c.OK()
		return f.service.StopRefill(c.Context(), c.Text(1))
	}
	var rule coupon.Refill
	if err := IntOption(&rule.Below, &rule.Count).Set(c.Args[2:4]); err != nil {
		return err
	}
	options := recipeOptions(&rule.Recipe, &rule.ToRedis)
	options["VALID"] = IntOption(&rule.ValidDays)
	given, err := c.Parse(4, options)
	if err != nil {
		return err
	}
	if given["VALID"] && rule.ValidDays == 0 {
		return errors.New("VALID must be at least 1 day; leave it out for codes that never expire")
	}
	c.OK()
	return f.service.SetRefill(c.Context(), c.Text(1), rule)
}
