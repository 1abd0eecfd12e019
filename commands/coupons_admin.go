package commands

const defaultCouponScan = 1000

func (f couponFamily) adminCommands() []Command {
	return []Command{{
		Name: "COUPON.ISSUE", Syntax: "id",
		Summary: "Marks a whole batch as issued, as for printed cards.",
		Reply:   "OK. Its codes can then be claimed and redeemed, and no longer popped.",
		Arity:   2, Role: Admin, Waits: true, Run: f.onBatch(1, f.issue),
	}, {
		Name: "COUPON.SCAN", Syntax: "id cursor [COUNT n]",
		Summary: "Lists a batch's codes in a stable order.",
		Reply: "The next cursor, which is 0 at the end, and an array of `[serial, code, state, owner]`. " +
			"Start at cursor 0. COUNT is 1,000 by default; at most 100,000 come at once.",
		Arity: -3, Role: Admin, Waits: true, Run: f.onBatch(1, f.scan),
	}, {
		Name: "COUPON.VOID", Summary: "Withdraws codes.",
		Subcommands: []Command{{
			Name: "BATCH", Syntax: "id [UNISSUED]",
			Summary: "Voids a batch's codes, stops its job and deletes its published set.",
			Reply:   "OK. Redeemed codes are spared; with UNISSUED, all that were issued.",
			Arity:   -3, Role: Admin, Waits: true, Run: f.onBatch(2, f.voidBatch),
		}, {
			Name: "CODE", Syntax: "code",
			Summary: "Voids one code, unless it is redeemed.",
			Reply:   "OK; `NOCOUPON` for an unknown code.",
			Arity:   3, Role: Admin, Waits: true, Run: f.voidCode,
		}},
	}, {
		Name: "COUPON.IMPORT", Summary: "Loads many codes as one shuffled batch, all or nothing.",
		Subcommands: []Command{{
			Name: "BEGIN", Syntax: "target-pool",
			Summary: "Opens an import.",
			Reply:   "Its batch ID. Any node takes the calls that follow. It fails after a minute without one.",
			Arity:   3, Role: Admin, Waits: true, Run: f.beginImport,
		}, {
			Name: "ADD", Syntax: "id code [code ...]",
			Summary: "Adds codes to an open import.",
			Reply:   "How many were new. `TRYAGAIN` while an older open import holds one of them.",
			Arity:   -4, Role: Admin, Waits: true, Run: f.onBatch(2, f.addToImport),
		}, {
			Name: "COMMIT", Syntax: "id",
			Summary: "Closes an import and has it go live.",
			Reply:   "The batch's map, after waiting up to 1 s. `collisions` counts the codes that were already known.",
			Arity:   3, Role: Admin, Waits: true, Run: f.onBatch(2, f.commitImport),
		}, {
			Name: "ABORT", Syntax: "id",
			Summary: "Gives up an import that is not yet live, and frees its codes.",
			Reply:   "OK.",
			Arity:   3, Role: Admin, Waits: true, Run: f.onBatch(2, f.abortImport),
		}},
	}}
}

func (f couponFamily) issue(c *Call, id int64) error {
	c.OK()
	return f.service.Issue(c.Context(), id)
}

func (f couponFamily) scan(c *Call, id int64) error {
	after, err := c.Integer(2)
	if err != nil {
		return err
	}
	count := int64(defaultCouponScan)
	if _, err := c.Parse(3, Options{"COUNT": IntOption(&count)}); err != nil {
		return err
	}
	coupons, next, err := f.service.Scan(c.Context(), id, after, count)
	c.Array(2)
	c.BulkInt(next)
	c.Array(len(coupons))
	for _, found := range coupons {
		c.Array(4)
		c.Int(found.Serial)
		c.BulkString(found.Code)
		c.BulkString(string(found.State))
		c.BulkString(found.Owner)
	}
	return err
}

func (f couponFamily) voidBatch(c *Call, id int64) error {
	var unissued bool
	if _, err := c.Parse(3, Options{"UNISSUED": FlagOption(&unissued)}); err != nil {
		return err
	}
	c.OK()
	return f.service.VoidBatch(c.Context(), id, unissued)
}

func (f couponFamily) voidCode(c *Call) error {
	c.OK()
	return f.service.VoidCode(c.Context(), c.Text(2), c.Permit)
}

func (f couponFamily) beginImport(c *Call) error {
	pool, err := c.Name(2, "key")
	if err != nil {
		return err
	}
	if err := c.Permit(pool); err != nil {
		return err
	}
	id, err := f.service.BeginImport(c.Context(), pool)
	c.BulkInt(id)
	return err
}

func (f couponFamily) addToImport(c *Call, id int64) error {
	added, err := f.service.AddToImport(c.Context(), id, c.textsFrom(3))
	c.Int(added)
	return err
}

func (f couponFamily) commitImport(c *Call, id int64) error {
	return c.batch(f.service.CommitImport(c.Context(), id))
}

func (f couponFamily) abortImport(c *Call, id int64) error {
	c.OK()
	return f.service.AbortImport(c.Context(), id)
}
