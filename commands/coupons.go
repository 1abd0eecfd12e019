package commands

import (
	"errors"

	"idmint/coupon"
)

var errNegativeCount = errors.New("value is out of range, must be positive")

type couponFamily struct{ service *coupon.Service }

// Coupons returns the set commands that work on pools, and the COUPON commands.
func Coupons(service *coupon.Service) []Command {
	f := couponFamily{service}
	var family []Command
	for _, part := range [][]Command{f.setCommands(), f.codeCommands(), f.batchCommands(), f.adminCommands()} {
		for _, command := range part {
			command.Group = CouponGroup
			family = append(family, command)
		}
	}
	return family
}

func (f couponFamily) setCommands() []Command {
	return []Command{{
		Name: "SPOP", Syntax: "pool [count]",
		Summary: "Hands out codes from a pool, each once.",
		Reply: "A code, or nil if the pool is empty; with `count`, a set of up to that many. `TRYAGAIN` if it is empty and a batch " +
			"is on its way. A re-sent SPOP spends another code; COUPON.TAKE does not. See [Coupons](coupons.md).",
		Arity: -2, Role: Issue, Keys: FirstKey, Draws: true, Waits: true, Overlap: ByKey, Run: f.pop,
	}, {
		Name: "SCARD", Syntax: "pool",
		Summary: "Counts the codes that a pool can still hand out.",
		Reply:   "An integer, exact on every node. Expired and void codes do not count.",
		Arity:   2, Role: Read, Keys: FirstKey, Waits: true, Run: f.available,
	}, {
		Name: "SADD", Syntax: "pool code [code ...]",
		Summary: "Adds your own codes to a pool, shuffled.",
		Reply:   "How many were new. A code that the store knows, in any pool and however it is typed, is not added again.",
		Arity:   -3, Role: Admin, Keys: FirstKey, Stretch: f.add,
	}, {
		Name: "SISMEMBER", Syntax: "pool code",
		Summary: "Tells whether a pool can still hand out a code.",
		Reply:   "1 or 0.",
		Arity:   3, Role: Read, Keys: FirstKey, Stretch: f.contains,
	}}
}

func (f couponFamily) pop(c *Call) error {
	counted := len(c.Args) > 2
	each, err := popCount(c)
	if err != nil {
		return err
	}
	drawn, err := f.service.Pop(c.Context(), c.Text(1), c.Portion(each))
	if err != nil {
		return err
	}
	if drawn.More { // those who got nothing must not hear that the pool is empty
		c.Repeat = (len(drawn.Codes) + each - 1) / each
	}
	codes := drawn.Codes
	for range c.Repeat {
		n := min(each, len(codes))
		if counted {
			c.Set(n)
		} else if n == 0 {
			c.Nil()
		}
		for _, code := range codes[:n] {
			c.BulkString(code)
		}
		codes = codes[n:]
	}
	return nil
}

func popCount(c *Call) (int, error) {
	if len(c.Args) == 2 {
		return 1, nil
	}
	if len(c.Args) > 3 {
		return 0, ErrSyntax
	}
	switch n, err := c.Integer(2); {
	case err != nil || n < 0:
		return 0, errNegativeCount
	case n == 0:
		return 0, nil
	}
	return c.Count(2)
}

func (f couponFamily) available(c *Call) error {
	n, err := f.service.Available(c.Context(), c.Text(1))
	c.Int(n)
	return err
}

func (f couponFamily) add(calls []*Call) {
	together(calls, f.service.Add, func(c *Call) (*coupon.Addition, error) {
		return &coupon.Addition{Pool: c.Text(1), Codes: c.textsFrom(2)}, nil
	}, func(c *Call, a *coupon.Addition) error {
		c.Int(a.Added)
		return a.Err
	})
}

func (f couponFamily) contains(calls []*Call) {
	together(calls, f.service.Contains, func(c *Call) (*coupon.Membership, error) {
		return &coupon.Membership{Pool: c.Text(1), Code: c.Text(2)}, nil
	}, func(c *Call, m *coupon.Membership) error {
		c.Bool(m.Member)
		return m.Err
	})
}
