package coupon

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCodesAreIdentifiedAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"ab-1": "AB1", "\tA B 1\r\n": "AB1", "ａｂ－１": "AB1", "ＡＢー１": "AB1", "A\u2013B\u00a01": "AB1",
		"\ufeffAB\u200b1": "AB1", "007": "007", "e\u0301té": "ÉTÉ", "\xff-a": "\xffA",
	} {
		if got, err := Normalise(typed); got != want || err != nil {
			t.Errorf("Normalise(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestBlankAndLongCodesAreRefused(t *testing.T) {
	for _, code := range []string{"", " - ", strings.Repeat("A", 65), strings.Repeat("A-", 33), strings.Repeat("\ufdfa", 4)} {
		if got, err := Normalise(code); err == nil {
			t.Errorf("Normalise(%q) = %q; want an error", code, got)
		}
	}
}

func TestANormalFormIdentifiesItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		normal := identify(rapid.StringN(0, 16, -1).Draw(t, "code"))
		if again := identify(normal); again != normal {
			t.Fatalf("%+q became %+q", normal, again)
		}
	})
}
