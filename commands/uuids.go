package commands

import (
	"fmt"

	"idmint/backends/uuid"
)

// UUIDs returns the UUID commands.
func UUIDs(generator *uuid.Generator) []Command {
	return []Command{{
		Name: "UUID.NEXT", Group: TimeGroup, Syntax: "[V4|V7] [count]",
		Summary: "Returns UUIDs, ordered by time unless V4 is asked for.",
		Reply:   "The canonical text, or with `count` an array of them. V7 is the default and rises strictly on each node. It needs no store.",
		Arity:   -1, Role: Issue, Draws: true,
		Run: func(c *Call) error { return nextUUIDs(c, generator) },
	}}
}

func nextUUIDs(c *Call, generator *uuid.Generator) error {
	version, countAt := uuid.V7, 1
	switch {
	case c.Is(1, "V4"):
		version, countAt = uuid.V4, 2
	case c.Is(1, "V7"):
		countAt = 2
	case len(c.Args) > 1 && len(c.Args[1]) > 0 && upper(c.Args[1][0]) == 'V':
		return fmt.Errorf("%w: the versions are V4 and V7", ErrSyntax)
	}
	return c.drawTexts(countAt, uuid.TextLength, func(count int) error {
		var ids [fillChunk]uuid.ID
		if err := generator.Fill(version, ids[:count]); err != nil {
			return err
		}
		var first uuid.Text
		ids[0].Encode(&first)
		for i, text := range c.bulkCopies(first[:], count) {
			ids[i].EncodeOver((*uuid.Text)(text), &ids[0])
		}
		return nil
	})
}
