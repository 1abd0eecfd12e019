package takeover

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPlan(t *testing.T) {
	source, unsure := Counter{Key: "k", Last: 1000}, Counter{Key: "k", Last: 1000, Unsure: "other databases"}
	served := func(floor, mark, limit int64) sequence {
		return sequence{exists: true, floor: floor, mark: mark, max: limit}
	}
	for name, c := range map[string]struct {
		source Counter
		target sequence
		gap    int64
		action Action
		detail string
	}{
		"new":                       {source, sequence{}, 0, Created, "issues from 1001"},
		"new gap":                   {source, sequence{}, 50, Created, "issues from 1001 to 1050"},
		"second gap":                {source, served(100, 120, 150), 50, Carved, "issues from 1001 to 1050"},
		"gap for an unused key":     {source, served(0, 0, unlimited), 50, Carved, "issues from 1001 to 1050"},
		"gap for a served key":      {source, served(0, 10, unlimited), 50, Refused, "already serves"},
		"gap below the floor":       {source, served(5000, 5000, unlimited), 50, Refused, "already serves"},
		"gap beside other sources":  {unsure, sequence{}, 50, Refused, "other databases"},
		"lift":                      {source, served(100, 120, 150), 0, Lifted, "issues from 1001"},
		"lift of a quiet source":    {source, served(950, 960, 1000), 0, Lifted, "issues from 1001"},
		"lift beside other sources": {unsure, served(100, 120, 150), 0, Refused, "other databases"},
		"again":                     {source, served(1000, 3000, unlimited), 0, Unchanged, "already above 1000"},
		"a user's limit stays":      {source, served(0, 0, 9999), 0, Raised, "issues from 1001 to 9999"},
		"served independently":      {source, served(0, 3000, unlimited), 0, Raised, "both may have issued 1 to 1000"},
		"no numbers left":           {Counter{Last: unlimited - 10}, sequence{}, 50, Refused, "64-bit"},
		"long key":                  {Counter{Key: strings.Repeat("k", 256)}, sequence{}, 0, Refused, "255 bytes"},
		"not a counter":             {Counter{Unfit: "not an integer"}, sequence{}, 0, Skipped, "not an integer"},
	} {
		if got := plan(c.source, c.target, c.gap); got.Action != c.action || !strings.Contains(got.Detail(), c.detail) {
			t.Errorf("%s: %s, %s; want %s, %s", name, got.Action, got.Detail(), c.action, c.detail)
		}
	}
}

// Leases, draws, carves and carves that break off come in any order, and then the move is completed.
func TestNoNumberIsIssuedByBoth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var source Counter
		var target sequence
		issued := map[int64]bool{}
		issue := func(last *int64, limit int64) {
			for n := rapid.IntRange(1, 20).Draw(t, "count"); n > 0 && *last < limit; n-- {
				if *last++; issued[*last] {
					t.Fatalf("%d was issued twice", *last)
				}
				issued[*last] = true
			}
		}
		apply := func(o Outcome) {
			if !o.Action.Changes() {
				t.Fatalf("%s: %s", o.Action, o.Detail())
			}
			target = sequence{exists: true, floor: max(target.floor, o.Floor), mark: max(target.mark, o.Floor), max: o.Max}
		}
		t.Repeat(map[string]func(*rapid.T){
			"lease": func(*rapid.T) { issue(&source.Last, unlimited) },
			"draw":  func(*rapid.T) { issue(&target.mark, target.max) },
			"carve": func(t *rapid.T) {
				gap := rapid.Int64Range(1, 30).Draw(t, "gap")
				outcome := plan(source, target, gap)
				source.Last += gap
				if rapid.Bool().Draw(t, "reaches idmint") {
					apply(outcome)
				}
			},
		})
		apply(plan(source, target, 0))
		issue(&target.mark, target.max)
		if target.max != unlimited {
			t.Fatalf("the limit %d was not lifted", target.max)
		}
	})
}
