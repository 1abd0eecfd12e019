package glob_test

import (
	"strings"
	"testing"

	"idmint/glob"
)

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"", "a", false}, {"?", "", false},
		{"order:*", "order:2027/01", true}, {"order:*", "Order:1", false},
		{"*:id", "a:id:id", true}, {"a*b*c", "abbbc", true}, {"a*b*c", "abcb", false},
		{"h?llo", "hallo", true}, {"h[ae]llo", "hillo", false}, {"h[^e]llo", "hallo", true},
		{"[a-c]", "b", true}, {"[c-a]", "b", true}, {"[a-c]", "d", false},
		{`\*`, "*", true}, {`\*`, "a", false}, {`[\]]`, "]", true}, {`a\`, `a\`, true},
		{"[ab", "b", true}, {"[]", "]", false}, {"??", "é", true},
		{strings.Repeat("a*", 100) + "b", strings.Repeat("a", 255), false},
	} {
		if got := glob.Match(test.pattern, test.name); got != test.want {
			t.Errorf("Match(%q, %q) = %v", test.pattern, test.name, got)
		}
	}
}
