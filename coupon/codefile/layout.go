package codefile

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	// anyDelimiter holds what may divide columns. A file of one column is read with all of them,
	// so that a second column is noticed and never becomes part of a code.
	anyDelimiter = ",;\t|"
	// headLines is how far down a header may be.
	headLines     = 200
	defaultColumn = "code"
)

// layout says where a file keeps its codes.
type layout struct {
	delimiters string
	header     row // blank in a plain list
	column     int
	body       int // how many lines come before the first code
}

// findLayout reads the head of a file. It refuses a head that can be read in two ways.
func findLayout(head lines, options Options) (layout, error) {
	list := layout{delimiters: anyDelimiter}
	if options.NoHeader {
		return list, nil
	}
	name := cmp.Or(unpad(options.Column), defaultColumn)
	table, found := findHeader(head, name)
	switch {
	case found && slices.ContainsFunc(table.header.cells[table.column+1:], named(name)):
		return table, refuse(table.header.line, "two columns are named %q; rename one of them", name)
	case found && options.Column == "":
		return table, table.checkTitle(sample(head, table.delimiters))
	case found:
		return table, nil
	}
	rows := sample(head, anyDelimiter)
	if len(rows) > 0 && options.Column != "" {
		return list, refuse(rows[0].line, "no column is named %q; the file starts with %s", name, show(rows[0].cells...))
	}
	return list, checkList(rows)
}

func named(name string) func(cell string) bool {
	return func(cell string) bool { return strings.EqualFold(cell, name) }
}

// findHeader finds the first row with a cell called name, under the delimiter that gives it most cells.
func findHeader(head lines, name string) (best layout, found bool) {
	for ; len(head.ahead) > 0 && !found; _, _ = head.next() {
		for _, delimiter := range anyDelimiter {
			attempt := head
			header, err := attempt.row(string(delimiter))
			column := slices.IndexFunc(header.cells, named(name))
			if err == nil && column >= 0 && len(header.cells) > len(best.header.cells) {
				best, found = layout{string(delimiter), header, column, attempt.number}, true
			}
		}
	}
	if len(best.header.cells) == 1 {
		best.delimiters = anyDelimiter
	}
	return best, found
}

// sample returns the rows of the head that can be read and are not blank.
func sample(head lines, delimiters string) (rows []row) {
	for {
		r, err := head.row(delimiters)
		if errors.Is(err, io.EOF) {
			return rows
		}
		if !r.blank() {
			rows = append(rows, r)
		}
	}
}

// checkTitle refuses to drop rows above the header that may be data.
func (t layout) checkTitle(rows []row) error {
	at := slices.IndexFunc(rows, func(r row) bool { return r.line >= t.header.line })
	if at <= 0 {
		return nil
	}
	width := len(t.header.cells)
	if len(rows[at-1].cells) == width && slices.ContainsFunc(t.header.cells, looksLikeSerial) {
		return refuse(t.header.line, "%s may be the header or a row of data; name the column of codes with --column",
			show(t.header.cells...))
	}
	for _, title := range rows[:at] {
		cell := title.cell(t.column)
		sameLength := func(r row) bool { return len(r.cell(t.column)) == len(cell) }
		if looksLikeCode(cell) && (width == 1 || slices.ContainsFunc(rows[at+1:], sameLength)) {
			return refuse(title.line, "%s looks like a code but stands above the header on line %d; "+
				"pass --column code if it is a title, or move the header to the top", show(cell), t.header.line)
		}
	}
	return nil
}

// checkList refuses a file without a known header whose first rows may be a title or another header.
func checkList(rows []row) error {
	values := make([]string, len(rows))
	for i, r := range rows {
		if slices.ContainsFunc(r.cells, isUnreadable) {
			return notText(r.line, r.cells...)
		}
		if len(r.cells) > 1 {
			return severalColumns(r)
		}
		values[i] = r.cells[0]
	}
	for i, value := range values[:min(len(values), 3)] {
		if namesCodes(value) || i == 0 && standsOut(value, values[1:]) {
			return mayBeHeader(rows[i])
		}
	}
	return nil
}

func severalColumns(r row) error {
	return refuse(r.line, "%s has several columns and none is named \"code\"; "+
		"name the column of codes with --column, adding a header if there is none", show(r.cells...))
}

func mayBeHeader(r row) error {
	return refuse(r.line, "%s may be a header or a title; pass --column with the header's name, "+
		"remove the line, or pass --no-header if every line is a code", show(r.cells...))
}
