package codefile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// What tells words from codes. A match only ever stops an import: no line is dropped on a guess.
var (
	headerWords = regexp.MustCompile(`(?i)^((coupon|voucher|promo|promotion|discount|gift|card|serial|pin|token|key|id|` +
		`number|no|name|value|list|column|gutschein|c[oó]digo|cup[oó]n|codice|kod)s?[ _.:#-]*)+$|` +
		`codes?[.:]?$|\bcodes?\b|[码碼]$|コード$|코드$|код$`)
	defaultHeader = regexp.MustCompile(`^(Column|Field|Sheet|Table) ?\d$`)
	remark        = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|count)(:|$| +\d+$)|^\(?\d+ (rows?|codes?|records?)\b|^(#|//) |^[^\pL\pN]+$`)
	sentence      = regexp.MustCompile(`(^|\s)\p{Lu}?[\p{Ll}\pM]{2,}[:,.]?\s|\s\p{Lu}?[\p{Ll}\pM]{2,}\.?$`)
)

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }
func hasLower(text string) bool { return strings.ContainsFunc(text, unicode.IsLower) }
func hasSpace(text string) bool { return strings.ContainsFunc(text, unicode.IsSpace) }

// looksLikeCode reports whether text is more likely a code than a title.
func looksLikeCode(text string) bool {
	return text != "" && !hasSpace(text) && !strings.HasPrefix(text, "sep=") && (hasDigit(text) || !hasLower(text))
}

// looksLikeSerial reports whether text is more likely data than the name of a column.
func looksLikeSerial(text string) bool { return hasDigit(text) && !hasLower(text) }

// namesCodes reports whether text is what people call a column of codes.
func namesCodes(text string) bool {
	return defaultHeader.MatchString(text) || headerWords.MatchString(text) && (!hasDigit(text) || hasSpace(text))
}

// standsOut reports whether first reads like words beside the codes that follow it.
func standsOut(first string, rest []string) bool {
	if len(rest) == 0 {
		return false
	}
	all := func(trait func(string) bool) bool {
		return !slices.ContainsFunc(rest, func(code string) bool { return !trait(code) })
	}
	newLength := all(func(code string) bool { return len(code) != len(first) })
	oneLength := all(func(code string) bool { return len(code) == len(rest[0]) })
	switch {
	case hasSpace(first) && !slices.ContainsFunc(rest, hasSpace):
		return newLength || sentence.MatchString(first)
	case hasDigit(first):
		return false
	case hasLower(first) && !slices.ContainsFunc(rest, hasLower):
		return true
	default:
		return newLength && (all(hasDigit) || oneLength && len(rest) >= 5) || all(allDigits)
	}
}

// isRemark reports whether text is a total, a comment or a rule below or between the codes.
// Words count as one only if the file's first code is not written with spaces too.
func isRemark(text, firstCode string) bool {
	if !hasSpace(text) && hasDigit(text) && !strings.Contains(text, ":") {
		return false
	}
	return remark.MatchString(text) || firstCode != "" && !hasSpace(firstCode) && sentence.MatchString(text)
}
