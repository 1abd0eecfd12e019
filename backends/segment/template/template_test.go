package template

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRendering(t *testing.T) {
	now := time.Date(2027, 1, 2, 17, 5, 0, 0, time.UTC)
	for _, c := range []struct {
		format, zone, period, text string
		max                        int64
	}{
		{"INV-{yyyy}{MM}{dd}-{n:6}", "", "20270102", "INV-20270102-000042", 999_999},
		{"{n}/{yy}{MM}{dd} {HH}:{mm}!", "Asia/Shanghai", "2701030105", "42/270103 01:05!", math.MaxInt64},
		{"单{n:18}", "UTC", "", "单000000000000000042", 999_999_999_999_999_999},
	} {
		template, err := Parse(c.format, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		period := template.Period(now)
		if text := string(template.Append(nil, period, 42)); period != c.period || text != c.text || template.Max() != c.max {
			t.Errorf("%s: period %q, text %q, max %d", c.format, period, text, template.Max())
		}
	}
}

func TestBadTemplatesAreRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct{ format, zone, reason string }{
		{"", "", "needs the counter"},
		{"{yyyy}", "", "needs the counter"},
		{"{n}{n:2}", "", "only once"},
		{"{M}{d}{n}", "", "fixed-width"},
		{"{n}{}", "", "no field"},
		{"{{n}}", "", "no field"},
		{"{n", "", "brace"},
		{"}{n}", "", "brace"},
		{"{n}}", "", "brace"},
		{"{n:0}", "", "width"},
		{"{n:19}", "", "width"},
		{"{n:}", "", "width"},
		{strings.Repeat("x", 253) + "{n}", "", "longer"},
		{"{n}", "Local", "time zone"},
		{"{n}", "localtime", "time zone"},
		{"{n}", "Mars/Olympus", "time zone"},
	} {
		if _, err := Parse(c.format, c.zone); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%q in %q: %v", c.format, c.zone, err)
		}
	}
}

func TestEqualTextsHaveEqualPeriodsAndCounters(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"{yyyy}", "{yy}", "{MM}", "{dd}", "{HH}", "{mm}", "1", "0", "-"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		counter := rapid.SampledFrom([]string{"{n}", "{n:3}"}).Draw(t, "counter")
		format := strings.Join(slices.Concat(pieces.Draw(t, "before"), []string{counter}, pieces.Draw(t, "after")), "")
		template, err := Parse(format, "Europe/Berlin")
		if err != nil {
			t.Fatal(err)
		}
		periods := map[string]bool{}
		for _, second := range rapid.SliceOfN(rapid.Int64Range(0, 1<<39), 1, 20).Draw(t, "times") {
			periods[template.Period(time.Unix(second, 0))] = true
		}
		texts := map[string]bool{}
		for period := range periods {
			for n := range int64(130) {
				texts[string(template.Append(nil, period, n))] = true
			}
		}
		if len(texts) != 130*len(periods) {
			t.Fatalf("%d texts for %d periods", len(texts), len(periods))
		}
	})
}
