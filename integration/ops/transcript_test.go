package ops_test

import (
	"regexp"
	"strings"
	"testing"
)

// exchange is a command in the manual and the output shown under it.
type exchange struct{ command, output string }

var runnable = regexp.MustCompile(`^redis-cli (-\S+ )*-p 63[78]9 `)

func exchangesOf(page string) []exchange {
	var exchanges []exchange
	for _, block := range fenced(page, "console") {
		for _, text := range strings.Split("\n"+block, "\n$ ")[1:] {
			command, output, _ := strings.Cut(strings.ReplaceAll(text, "\\\n", ""), "\n")
			if runnable.MatchString(command) {
				exchanges = append(exchanges, exchange{command, tidy(output)})
			}
		}
	}
	return exchanges
}

// tidy drops the white space that a reader cannot see.
func tidy(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(strings.TrimRight(output, " \r\n")) {
		lines.WriteString(strings.TrimRight(line, " \r\n") + "\n")
	}
	return lines.String()
}

const (
	timestamp = `\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)`
	date      = `20\d\d(?:-?[01]\d(?:-?[0-3]\d)?)?\b`
	randomID  = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|\d{10,}|[0-9A-Z]{4}(?:-[0-9A-Z]{4})+\b`
	// fixedStart is redis-cli's own prefix of a line, with the kind of an error.
	fixedStart = `^(?: *\d+[)#~] )*(?:\(error\) [A-Z]+)?`
)

var (
	alwaysVaries = regexp.MustCompile(`\b(?:` + timestamp + `|` + randomID + `)|\b` + date + `[-/]`)
	markedVaries = regexp.MustCompile(timestamp + `|-?\b\d+(?:\.\d+)?\b(?:-[\w-]+)?|[\w-]*[0-9A-Z][\w-]*`)
	linePrefix   = regexp.MustCompile(fixedStart)
	isTimestamp  = regexp.MustCompile(`^` + timestamp + `$`)
	isNumber     = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	alphanumeric = regexp.MustCompile(`[0-9A-Za-z]`)
)

// shapeOf returns a pattern for the values that look like a shown one.
func shapeOf(shown string) string {
	switch {
	case isTimestamp.MatchString(shown):
		return timestamp
	case isNumber.MatchString(shown):
		return `-?\d+(?:\.\d+)?`
	default:
		return alphanumeric.ReplaceAllLiteralString(regexp.QuoteMeta(shown), `[0-9A-Za-z]`)
	}
}

// realValues maps what a page shows to what the server really answered.
type realValues map[string]string

func (values realValues) replace(text string) string {
	var pairs []string
	for shown, value := range values {
		pairs = append(pairs, shown, value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// learn records a value, also in the spellings in which people type a code.
// Times and short words are not recorded: two of them may be equal by chance.
func (values realValues) learn(shown, value string) {
	const shortestID = 6
	if len(shown) < shortestID || isTimestamp.MatchString(shown) || strings.HasSuffix(shown, "-") {
		return
	}
	for _, dash := range []string{"-", " ", ""} {
		from, to := strings.ReplaceAll(shown, "-", dash), strings.ReplaceAll(value, "-", dash)
		values[strings.ToLower(from)] = strings.ToLower(to)
		values[from] = to
	}
}

// match reports whether got is the shown output, and learns the values that vary.
func (values realValues) match(shown exchange, got string) bool {
	got = tidy(got)
	varying := alwaysVaries
	if strings.HasSuffix(shown.command, "# varies") {
		varying = markedVaries
	} else if strings.Contains(shown.command, ".DECODE ") && values.replace(shown.command) == shown.command &&
		!strings.Contains(shown.output, "...") {
		return got == shown.output // decoding a literal ID leaves nothing to vary
	}
	pattern, tokens := values.patternOf(shown.output, varying)
	found := regexp.MustCompile(`\A` + pattern + `\z`).FindStringSubmatch(got)
	if found == nil {
		return false
	}
	for i, token := range tokens {
		values.learn(token, found[i+1])
	}
	return true
}

// patternOf returns a pattern for output with a group for each new varying token, and those tokens.
func (values realValues) patternOf(output string, varying *regexp.Regexp) (string, []string) {
	var pattern strings.Builder
	var tokens []string
	for line := range strings.Lines(output) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*?`)
			continue
		}
		done, start := 0, len(linePrefix.FindString(line))
		for _, span := range varying.FindAllStringIndex(line[start:], -1) {
			token := line[start+span[0] : start+span[1]]
			if _, known := values[token]; !known {
				pattern.WriteString(regexp.QuoteMeta(values.replace(line[done:start+span[0]])) + "(" + shapeOf(token) + ")")
				tokens, done = append(tokens, token), start+span[1]
			}
		}
		pattern.WriteString(regexp.QuoteMeta(values.replace(line[done:])))
	}
	return pattern.String(), tokens
}

func TestTranscriptsTellWrongOutputFromVaryingOutput(t *testing.T) {
	values := realValues{}
	for _, c := range []struct {
		command, shown, got string
		want                bool
	}{
		{"INCR a", "(integer) 1", "(integer) 1", true},
		{"INCR a", "(integer) 1", "(integer) 2", false},
		{"INCR a", "(integer) 2000", "(integer) 2001", false},
		{"INCR a", "(integer) 1", "(integer) 1\nmore", false},
		{"NODES", "1) a\n...\n4) d", "1) a\n2) b\n3) c\n4) d", true},
		{"SEQ.NEXT", `"INV-20260101-000001"`, `"INV-20310203-000001"`, true},
		{"SEQ.NEXT", `"INV-20260101-000001"`, `"INV-20310203-000002"`, false},
		{"SPOP", `"AAAA-BBBB"`, `(nil)`, false},
		{"SPOP", `"AAAA-BBBB"`, `"1234-WXYZ"`, true},
		{"COUPON.TAKE", `"AAAA-BBBB"`, `"1234-WXY0"`, false},
		{"COUPON.TAKE", `"AAAA-BBBB"`, `"1234-WXYZ"`, true},
		{"SNOWFLAKE.DECODE 1", "1600454175195", "1600454175196", false},
		{"SEQ.INFO # varies", `1) "held" 17`, `1) "held" 900`, true},
		{"SEQ.INFO # varies", `1) "held" 17`, `1) "mark" 17`, false},
		{"SPOP # varies", "(error) ERR x", "(error) BAD x", false},
	} {
		if got := values.match(exchange{c.command, tidy(c.shown)}, c.got); got != c.want {
			t.Errorf("%s: matching %q with %q gave %v", c.command, c.shown, c.got, got)
		}
	}
	if got := values.replace("CHECK aaaabbbb"); got != "CHECK 1234wxyz" {
		t.Errorf("a typed code became %q", got)
	}
}
