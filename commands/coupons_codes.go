package commands

import (
	"fmt"
	"strconv"

	"idmint/coupon"
)

const codeRefusals = " `NOCOUPON` for a code that is unknown or not yet issued, `EXPIRED` or `VOID`."

func (f couponFamily) codeCommands() []Command {
	return []Command{{
		Name: "COUPON.TAKE", Syntax: "pool owner",
		Summary: "Gives an owner one code from a pool, and always the same one.",
		Reply:   "The code; nil if the pool is empty, `TRYAGAIN` if a batch is on its way, `NOPOOL` if there never was one.",
		Arity:   3, Role: Issue, Keys: FirstKey, Stretch: f.take,
	}, {
		Name: "COUPON.OWNED", Syntax: "pool owner",
		Summary: "Lists an owner's codes in a pool.",
		Reply:   "An array of codes in any state, oldest claim first.",
		Arity:   3, Role: Read, Keys: FirstKey, Waits: true, Run: f.owned,
	}, {
		Name: "COUPON.CLAIM", Syntax: "code owner",
		Summary: "Binds an issued code to an owner.",
		Reply:   "1 if it is now or was already this owner's, 0 if it is another's." + codeRefusals,
		Arity:   3, Role: Issue, Stretch: f.changes(parseClaim),
	}, {
		Name: "COUPON.REDEEM", Syntax: "code ref [OWNER owner]",
		Summary: "Spends a code for one ref, such as an order.",
		Reply: "1 for exactly one `ref`, also on a retry, and 0 for any other. With OWNER it binds a code that has no owner, " +
			"and answers `NOTOWNER` for another's." + codeRefusals,
		Arity: -3, Role: Issue, Stretch: f.changes(parseRedeem),
	}, {
		Name: "COUPON.RELEASE", Syntax: "code ref",
		Summary: "Undoes a redemption, so that the code can be spent again.",
		Reply:   "1 if it undid that ref's redemption, also on a retry; else 0. A late REDEEM with that ref answers 0.",
		Arity:   3, Role: Issue, Stretch: f.changes(parseRelease),
	}, {
		Name: "COUPON.CHECK", Syntax: "code",
		Summary: "Describes a code.",
		Reply: "A map of `code`, `pool`, `batch`, `serial`, `state` (`available`, `issued`, `claimed`, `redeemed`, `expired` or `void`), " +
			"`owner`, `claimed_at`, `ref`, `redeemed_at` and `expires`; nil for an unknown code.",
		Arity: 2, Role: Read, Stretch: f.check,
	}}
}

func (f couponFamily) take(calls []*Call) {
	together(calls, f.service.Take, func(c *Call) (*coupon.Taking, error) {
		owner, err := c.label(2, "owner")
		return &coupon.Taking{Pool: c.Text(1), Owner: owner}, err
	}, func(c *Call, t *coupon.Taking) error {
		c.textOrNil(t.Code)
		return t.Err
	})
}

func (f couponFamily) owned(c *Call) error {
	owner, err := c.label(2, "owner")
	if err != nil {
		return err
	}
	codes, err := f.service.Owned(c.Context(), c.Text(1), owner)
	c.Strings(codes)
	return err
}

func (f couponFamily) changes(parse func(*Call, *coupon.Change) error) func([]*Call) {
	return func(calls []*Call) {
		together(calls, f.service.Apply, func(c *Call) (*coupon.Change, error) {
			change := &coupon.Change{Code: c.Text(1), Permit: c.session.user.permit}
			return change, parse(c, change)
		}, func(c *Call, change *coupon.Change) error {
			c.Bool(change.Done)
			return change.Err
		})
	}
}

func parseClaim(c *Call, change *coupon.Change) (err error) {
	change.Action = coupon.Claim
	change.Owner, err = c.label(2, "owner")
	return err
}

func parseRedeem(c *Call, change *coupon.Change) (err error) {
	change.Action = coupon.Redeem
	switch change.Ref, err = c.label(2, "ref"); {
	case err != nil || len(c.Args) == 3:
		return err
	case len(c.Args) != 5 || !c.Is(3, "OWNER"):
		return fmt.Errorf("%w: only OWNER and an owner may follow the ref", ErrSyntax)
	}
	change.Owner, err = c.label(4, "owner")
	return err
}

func parseRelease(c *Call, change *coupon.Change) (err error) {
	change.Action = coupon.Release
	change.Ref, err = c.label(2, "ref")
	return err
}

func (f couponFamily) check(calls []*Call) {
	codes := make([]string, len(calls))
	for i, c := range calls {
		codes[i] = c.Text(1)
	}
	found, err := f.service.Check(calls[0].Context(), codes)
	for i, c := range calls {
		switch {
		case err != nil:
			c.Fail(err)
		case found[i] == nil:
			c.Nil()
		case c.Permit(found[i].Pool) != nil:
			c.Fail(errKeyDenied)
		default:
			c.coupon(found[i])
		}
	}
}

func (c *Call) coupon(found *coupon.Coupon) {
	c.Map(TextField("code", found.Code), TextField("pool", found.Pool), batchIDField("batch", found.Batch),
		IntField("serial", found.Serial), TextField("state", string(found.State)),
		optionalField("owner", found.Owner), TimeField("claimed_at", found.Claimed),
		optionalField("ref", found.Ref), TimeField("redeemed_at", found.Redeemed), TimeField("expires", found.Expires))
}

func optionalField(name, text string) Field { return Field{name, func(c *Call) { c.textOrNil(text) }} }

func batchIDField(name string, id int64) Field { return TextField(name, strconv.FormatInt(id, 10)) }
