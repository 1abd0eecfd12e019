package coupon

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// MaxCodeBytes bounds a code, both as it is handed out and in its normal form.
	MaxCodeBytes = 64
	// maxTypedBytes leaves room for a code typed in full-width characters, with spaces.
	maxTypedBytes = 8 * MaxCodeBytes
)

var (
	errBlankCode = errors.New("a code needs at least one character besides dashes and spaces")
	errLongCode  = fmt.Errorf("a code may be at most %d bytes long", MaxCodeBytes)
)

// Normalise returns the form that identifies a code: upper case, half width, and without
// dashes or spaces. Two texts with the same normal form are one code.
func Normalise(code string) (string, error) {
	normal := fold(code[:min(len(code), MaxCodeBytes+1)])
	switch {
	case len(code) > MaxCodeBytes || len(normal) > MaxCodeBytes:
		return "", errLongCode
	case normal == "":
		return "", errBlankCode
	}
	return normal, nil
}

// identify returns the normal form of what somebody typed, or "", which no code has.
func identify(typed string) string {
	if len(typed) > maxTypedBytes {
		return ""
	}
	return fold(typed)
}

// fold drops the differences that typing makes. Bytes that are not UTF-8 stay as they are.
func fold(text string) string {
	if !isASCII(text) && utf8.ValidString(text) {
		text = norm.NFKC.String(strings.Map(foldRune, norm.NFKD.String(text)))
	}
	folded := make([]byte, 0, MaxCodeBytes)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '-' || c == ' ' || '\t' <= c && c <= '\r':
		case 'a' <= c && c <= 'z':
			folded = append(folded, c-'a'+'A')
		default:
			folded = append(folded, c)
		}
	}
	return string(folded)
}

func foldRune(r rune) rune {
	const japaneseDashKey = 'ー'
	if unicode.In(r, unicode.Dash, unicode.White_Space, unicode.Cf) || r == japaneseDashKey {
		return -1
	}
	return unicode.ToUpper(unicode.ToLower(r))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
