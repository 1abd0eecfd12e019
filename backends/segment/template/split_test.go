package template_test

import (
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"idmint/backends/segment/template"
)

func TestSplitUndoesAppendAndSurvivesAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.StringMatching(`([a0-]|\{yyyy\}|\{MM\}|\{dd\}){0,4}`)
		format := around.Draw(t, "before") + rapid.SampledFrom([]string{"{n}", "{n:4}"}).Draw(t, "counter") + around.Draw(t, "after")
		parsed, err := template.Parse(format, "")
		if err != nil {
			t.Fatal(err)
		}
		period, n := parsed.Period(time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "time"), 0)), rapid.Int64Range(0, parsed.Max()).Draw(t, "n")
		text := string(parsed.Append(nil, period, n))
		gotPeriod, digits, ok := parsed.Split(text)
		if got, _ := strconv.ParseInt(digits, 10, 64); !ok || gotPeriod != period || got != n {
			t.Fatalf("%q splits into %q and %q", text, gotPeriod, digits)
		}
		parsed.Split(rapid.StringMatching(`[a0-]{0,20}`).Draw(t, "other text"))
	})
}
