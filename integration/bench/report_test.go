//go:build bench && linux

package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const page = "../../docs/performance.md"

// table is a Markdown table whose first column names the row.
type table struct {
	name   string // of its markers in the page
	header []string
	rows   [][]string
}

// add also logs the row, so that a long run shows its results as they come.
func (tb *table) add(t *testing.T, name string, cells ...string) {
	t.Helper()
	t.Log(strings.Join(cells, " | "))
	tb.rows = append(tb.rows, append([]string{name}, cells...))
}

// unpinnedRow measures one row of a table with every core.
type unpinnedRow struct {
	name  string
	cells func(*testing.T) []string
}

// fill runs the rows that -rows selects, and publishes the table.
func (tb *table) fill(t *testing.T, rows []unpinnedRow) {
	var order []string
	for _, r := range rows {
		if order = append(order, r.name); rowFilter.MatchString(r.name) {
			t.Run(r.name, func(t *testing.T) { tb.add(t, r.name, r.cells(t)...) })
		}
	}
	tb.publish(t, order)
}

func (tb *table) String() string {
	var text strings.Builder
	for _, cells := range slices.Concat([][]string{tb.header, slices.Repeat([]string{"---"}, len(tb.header))}, tb.rows) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}

// publish prints the table. With -write it joins the page's other rows, in the given order, and is saved there.
func (tb *table) publish(t *testing.T, order []string) {
	if !slices.ContainsFunc(order, rowFilter.MatchString) {
		t.Fatalf("-rows matches none of: %s", strings.Join(order, " "))
	}
	fmt.Printf("\n%s\n", tb)
	if !*writeDocs {
		return
	}
	rewrite(t, "hardware", func(string) string { return hardware(t) + ".\n" })
	rewrite(t, tb.name, func(old string) string {
		tb.merge(old, order)
		return tb.String()
	})
}

func (tb *table) merge(old string, order []string) {
	fresh, kept := map[string][][]string{}, map[string][][]string{}
	for _, cells := range tb.rows {
		fresh[cells[0]] = append(fresh[cells[0]], cells)
	}
	for line := range strings.Lines(old) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		kept[cells[0]] = append(kept[cells[0]], cells)
	}
	tb.rows = nil
	for _, name := range order {
		if fresh[name] == nil {
			fresh[name] = kept[name]
		}
		tb.rows = append(tb.rows, fresh[name]...)
	}
}

// rewrite edits the text between a pair of marker comments.
func rewrite(t *testing.T, marker string, edit func(old string) string) {
	text, err := os.ReadFile(page)
	check(t, err)
	opening, closing := "<!-- "+marker+" -->\n", "<!-- /"+marker+" -->"
	before, rest, _ := strings.Cut(string(text), opening)
	old, after, found := strings.Cut(rest, closing)
	if !found {
		t.Fatalf("%s lacks the markers %q and %q", page, opening, closing)
	}
	check(t, os.WriteFile(page, []byte(before+opening+edit(old)+"\n"+closing+after), 0o600))
}

func grouped[N int | float64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%.0f", float64(n))
}

// threeDigits keeps three significant digits of a number from 1 to 999.
func threeDigits(n float64) string {
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Log10(max(n, 1)))), n)
}

func duration(nanoseconds float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if nanoseconds < 1000 {
			return threeDigits(nanoseconds) + " " + unit
		}
		nanoseconds /= 1000
	}
	return threeDigits(nanoseconds) + " s"
}

func times(ratio float64) string     { return threeDigits(ratio) + "x" }
func mebibytes(bytes float64) string { return grouped(bytes/(1<<20)) + " MiB" }

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
