// Package glob matches names against the patterns of Redis's KEYS.
package glob

// Match reports whether the whole name fits the pattern, byte by byte. In a pattern,
// * is any bytes, ? is one byte, [a-z] and [^abc] are classes and \ quotes the next byte.
//
// Only the latest star is ever retried, so the work is at most len(pattern) * len(name).
func Match(pattern, name string) bool {
	var afterStar, unstarred string
	starred := false
	for name != "" {
		if pattern != "" && pattern[0] == '*' {
			pattern = pattern[1:]
			afterStar, unstarred, starred = pattern, name, true
			continue
		}
		if rest, ok := matchByte(pattern, name[0]); ok {
			pattern, name = rest, name[1:]
			continue
		}
		if !starred {
			return false
		}
		unstarred = unstarred[1:]
		pattern, name = afterStar, unstarred
	}
	for pattern != "" && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return pattern == ""
}

// matchByte tries the pattern's first element on b and returns what follows it.
func matchByte(pattern string, b byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], b)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == b
	default:
		return pattern[1:], pattern[0] == b
	}
}

// matchClass starts after the opening bracket. An unclosed class runs to the pattern's end.
func matchClass(class string, b byte) (rest string, ok bool) {
	negated := class != "" && class[0] == '^'
	if negated {
		class = class[1:]
	}
	for class != "" {
		switch {
		case class[0] == '\\' && len(class) > 1:
			ok, class = ok || class[1] == b, class[2:]
		case class[0] == ']':
			return class[1:], ok != negated
		case len(class) > 2 && class[1] == '-':
			ok, class = ok || min(class[0], class[2]) <= b && b <= max(class[0], class[2]), class[3:]
		default:
			ok, class = ok || class[0] == b, class[1:]
		}
	}
	return "", ok != negated
}
