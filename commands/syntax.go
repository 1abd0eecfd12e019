package commands

import "strings"

// argument is a part of a command's syntax, in the terms of COMMAND DOCS.
type argument struct {
	name, kind, token  string
	optional, multiple bool
	parts              []argument
}

// parseSyntax reads the manual's notation: KEYWORD, value, [optional], repeated ...,
// a|b between single words, and a | b between whole alternatives.
func parseSyntax(syntax string) []argument {
	words := strings.Fields(strings.NewReplacer("[", " [ ", "]", " ] ").Replace(syntax))
	return parseGroup(&words)
}

// parseGroup consumes words up to and including the bracket that closes the group.
func parseGroup(words *[]string) []argument {
	var alternatives, current []argument
	for closed := false; !closed && len(*words) > 0; {
		word := (*words)[0]
		*words = (*words)[1:]
		switch word {
		case "]":
			closed = true
		case "[":
			current = appendOptional(current, block(parseGroup(words)))
		case "|":
			alternatives, current = append(alternatives, block(current)), nil
		case "...":
			current[len(current)-1].multiple = true
		default:
			current = append(current, parseWord(word))
		}
	}
	if alternatives == nil {
		return current
	}
	return []argument{{name: "choice", kind: "oneof", parts: append(alternatives, block(current))}}
}

// appendOptional reads "code [code ...]" as one repeated argument.
func appendOptional(arguments []argument, optional argument) []argument {
	if last := len(arguments) - 1; last >= 0 && optional.multiple && arguments[last].name == optional.name {
		arguments[last].multiple = true
		return arguments
	}
	optional.optional = true
	return append(arguments, optional)
}

func parseWord(word string) argument {
	switch {
	case strings.Contains(word, "|"):
		return parseSyntax(strings.ReplaceAll(word, "|", " | "))[0]
	case word == strings.ToUpper(word):
		return argument{name: strings.ToLower(word), kind: "pure-token", token: word}
	default:
		return argument{name: word, kind: "string"}
	}
}

func block(parts []argument) argument {
	if len(parts) == 1 {
		return parts[0]
	}
	return argument{name: parts[0].name, kind: "block", parts: parts}
}

func argumentsField(arguments []argument) Field {
	return Field{"arguments", func(c *Call) {
		c.Array(len(arguments))
		for _, a := range arguments {
			c.Map(a.fields()...)
		}
	}}
}

func (a argument) fields() []Field {
	fields := []Field{TextField("name", a.name), TextField("type", a.kind)}
	if a.token != "" {
		fields = append(fields, TextField("token", a.token))
	}
	var flags []string
	if a.optional {
		flags = append(flags, "optional")
	}
	if a.multiple {
		flags = append(flags, "multiple")
	}
	if flags != nil {
		fields = append(fields, Field{"flags", func(c *Call) { c.statuses(flags) }})
	}
	if a.parts != nil {
		fields = append(fields, argumentsField(a.parts))
	}
	return fields
}
