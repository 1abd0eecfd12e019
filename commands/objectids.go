package commands

import "idmint/backends/objectid"

// ObjectIDs returns the OBJECTID commands.
func ObjectIDs(generator *objectid.Generator) []Command {
	return []Command{{
		Name: "OBJECTID.NEXT", Group: TimeGroup, Syntax: "[count]",
		Summary: "Returns MongoDB ObjectIds.",
		Reply:   "24 lower-case hex digits, or with `count` an array of them. It needs no store.",
		Arity:   -1, Role: Issue, Draws: true,
		Run: func(c *Call) error { return nextObjectIDs(c, generator) },
	}, {
		Name: "OBJECTID.DECODE", Group: TimeGroup, Syntax: "id",
		Summary: "Returns the second in which an ObjectId was made.",
		Reply:   "A map of `time` and `time_ms`.",
		Arity:   2, Role: Read, Run: decodeObjectID,
	}}
}

func nextObjectIDs(c *Call, generator *objectid.Generator) error {
	return c.drawTexts(1, objectid.TextLength, func(count int) error {
		var ids [fillChunk]objectid.ID
		if err := generator.Fill(ids[:count]); err != nil {
			return err
		}
		var first objectid.Text
		ids[0].Encode(&first)
		for i, text := range c.bulkCopies(first[:], count) {
			ids[i].EncodeOver((*objectid.Text)(text), &ids[0])
		}
		return nil
	})
}

func decodeObjectID(c *Call) error {
	id, err := objectid.Parse(c.Args[1])
	if err != nil {
		return err
	}
	c.Map(instantFields(id.Time())...)
	return nil
}
