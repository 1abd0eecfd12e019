package commands

import (
	"slices"
	"strings"
)

func (t *Table) introspectionCommands() []Command {
	return []Command{{
		Name: "COMMAND", Group: ServerGroup, Arity: -1, Role: Read, Run: t.commandInfo,
		Summary: "Describes every command.", Reply: "As COMMAND INFO.",
		Subcommands: []Command{
			{Name: "COUNT", Arity: 2, Role: Read, Run: t.commandCount, Summary: "Counts the commands.", Reply: "An integer."},
			{Name: "LIST", Arity: 2, Role: Read, Run: t.commandList, Summary: "Names the commands and subcommands.", Reply: "An array."},
			{
				Name: "INFO", Syntax: "[command ...]", Arity: -2, Role: Read, Run: t.commandInfo,
				Summary: "Returns the arity, flags, key positions and role of commands.", Reply: "An array with an entry or nil for each.",
			},
			{
				Name: "DOCS", Syntax: "[command ...]", Arity: -2, Role: Read, Run: t.commandDocs,
				Summary: "Returns the summaries and arguments that redis-cli shows as hints.", Reply: "A map.",
			},
		},
	}}
}

// help is the HELP subcommand that every parent gets.
func (r *row) help() Command {
	return Command{Name: "HELP", Arity: 2, Role: Read, Summary: "Lists the subcommands.", Reply: "An array of lines.", Run: func(c *Call) error {
		c.Array(2 * len(r.subs))
		for _, sub := range r.subs {
			c.Status(sub.usage())
			c.Status("    " + sub.Summary)
		}
		return nil
	}}
}

// offered leaves out the commands that exist only to be refused.
func (t *Table) offered() []*row {
	return slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return r.Group == refusedGroup })
}

// named returns the commands that follow the subcommand, with nil for an unknown one; or else all.
// Names past the table's size must be repeats, and are left out so that the reply stays small.
func (t *Table) named(c *Call) []*row {
	if len(c.Args) <= 2 {
		return t.offered()
	}
	rows := make([]*row, min(len(c.Args)-2, len(t.rows)))
	for i := range rows {
		name, sub, nested := strings.Cut(c.Text(2+i), "|")
		r := lookUp(t.byName, []byte(name))
		if r != nil && nested {
			r = lookUp(r.byName, []byte(sub))
		}
		if r != nil && r.Group != refusedGroup {
			rows[i] = r
		}
	}
	return rows
}

func (t *Table) commandCount(c *Call) error {
	c.Int(int64(len(t.offered())))
	return nil
}

func (t *Table) commandList(c *Call) error {
	var paths []string
	for _, r := range t.offered() {
		paths = append(paths, r.path)
		for _, sub := range r.subs {
			paths = append(paths, sub.path)
		}
	}
	c.Strings(paths)
	return nil
}

func (t *Table) commandInfo(c *Call) error {
	c.rowInfos(t.named(c))
	return nil
}

func (c *Call) rowInfos(rows []*row) {
	c.Array(len(rows))
	for _, r := range rows {
		if r == nil {
			c.Nil()
			continue
		}
		c.Array(10)
		c.BulkString(r.path)
		c.Int(int64(r.Arity))
		c.statuses(r.flags())
		for _, n := range map[KeyArgs][3]int64{FirstKey: {1, 1, 1}, AllKeys: {1, -1, 1}}[r.Keys] {
			c.Int(n) // the first key, the last and the step
		}
		c.statuses(r.categories())
		c.Set(0) // tips
		c.Set(0) // key specifications
		c.rowInfos(r.subs)
	}
}

func (r *row) flags() []string {
	return map[Role][]string{Anyone: {"no_auth"}, Read: {"readonly"}, Issue: {"write"}, Admin: {"write", "admin"}}[r.Role]
}

func (r *row) categories() []string {
	if r.Role == Anyone || r.Role == "" {
		return nil
	}
	return []string{"@" + string(r.Role)}
}

func (c *Call) statuses(values []string) {
	c.Set(len(values))
	for _, value := range values {
		c.Status(value)
	}
}

func (t *Table) commandDocs(c *Call) error {
	c.rowDocs(t.named(c))
	return nil
}

// docGroups are the topics of redis-cli's "help @topic".
var docGroups = map[Group]string{
	SequenceGroup: "sequence", TimeGroup: "id", CouponGroup: "coupon", KeyGroup: "generic", ConnectionGroup: "connection", ServerGroup: "server",
}

func (c *Call) rowDocs(rows []*row) {
	var docs []Field
	for _, r := range rows {
		if r == nil {
			continue
		}
		fields := []Field{TextField("summary", r.Summary), TextField("group", docGroups[r.Group])}
		if r.Syntax != "" {
			fields = append(fields, argumentsField(parseSyntax(r.Syntax)))
		}
		if r.subs != nil {
			fields = append(fields, Field{"subcommands", func(c *Call) { c.rowDocs(r.subs) }})
		}
		docs = append(docs, Field{r.path, func(c *Call) { c.Map(fields...) }})
	}
	c.Map(docs...)
}
