// Package codefile reads coupon codes from files as people save them, and writes exports.
//
// A line becomes a code only if it can be nothing else. Whatever can be read in
// two ways stops the reading, with the line, the cause and the way out.
package codefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"idmint/coupon"
)

// Options settle what a file leaves open.
type Options struct {
	Column   string // the name of the column of codes; "code" if empty
	NoHeader bool   // every line is a code
	Verbatim bool   // take codes that look like a spreadsheet's damage or like a remark
}

// Summary describes a file that was read to its end.
type Summary struct {
	Codes int64
	Notes []string // what the user should know, though it stopped nothing
}

// LineError says why a file was refused.
type LineError struct {
	Line  int
	Cause string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

func refuse(line int, format string, args ...any) error {
	return &LineError{line, fmt.Sprintf(format, args...)}
}

// show quotes cells for a message.
func show(cells ...string) string {
	const most = 80
	text := []rune(strings.Join(cells, ", "))
	if len(text) > most {
		text = append(text[:most], '…')
	}
	return strconv.Quote(string(text))
}

// ErrNoCodes refuses a file with nothing to import.
var ErrNoCodes = errors.New("the file holds no codes")

const exportAgain = "export the codes again with their column formatted as text, or pass --verbatim if they are right"

// Read passes each code of a file to each, in order and in constant memory.
// The codes count only if it returns nil: the last line may still refuse the file.
func Read(file io.Reader, options Options, each func(code string) error) (Summary, error) {
	r := reader{lines: newLines(file), options: options}
	if err := r.readHead(); err != nil {
		return Summary{}, err
	}
	for {
		code, err := r.next()
		if errors.Is(err, io.EOF) {
			return r.finish()
		}
		if err == nil {
			err = each(code)
		}
		if err != nil {
			return Summary{}, err
		}
	}
}

type reader struct {
	layout
	lines     *lines
	options   Options
	firstCode string
	numbers   numbers
	summary   Summary
}

func (r *reader) readHead() (err error) {
	if r.layout, err = findLayout(r.lines.peek(headLines), r.options); err != nil {
		return err
	}
	for r.lines.number < r.body {
		line, err := r.lines.next()
		if err != nil {
			return err
		}
		if title := unpad(strings.Trim(line, anyDelimiter)); title != "" && r.lines.number < r.header.line {
			r.note("line %d is above the header and was left out: %s", r.lines.number, show(title))
		}
	}
	return nil
}

func (r *reader) note(format string, args ...any) {
	r.summary.Notes = append(r.summary.Notes, fmt.Sprintf(format, args...))
}

func (r *reader) next() (string, error) {
	for {
		record, err := r.lines.row(r.delimiters)
		if err != nil {
			return "", err
		}
		// Files that were joined repeat their header.
		if record.blank() || slices.EqualFunc(record.cells, r.header.cells, strings.EqualFold) {
			continue
		}
		if err := r.checkShape(record); err != nil {
			return "", err
		}
		return r.code(record.line, record.cell(r.column))
	}
}

// checkShape refuses a row whose code may not be where the layout says.
func (r *reader) checkShape(record row) error {
	list := r.header.blank()
	switch {
	case list && len(record.cells) > 1:
		return severalColumns(record)
	case list && !r.options.NoHeader && named(defaultColumn)(record.cells[0]):
		return mayBeHeader(record)
	case list:
		return nil
	case len(record.cells) > len(r.header.cells):
		return refuse(record.line, "%s has more cells than the header on line %d; "+
			"put quotes around a cell that contains the delimiter, or name every column", show(record.cells...), r.header.line)
	case record.cell(r.column) == "":
		return refuse(record.line, "%s has no code; fill it in or remove the row", show(record.cells...))
	case r.isOtherHeader(record):
		return refuse(record.line, "%s is a second header with other columns; import each table from a file of its own", show(record.cells...))
	}
	return nil
}

// isOtherHeader reports whether a row has the name of the code column, and no cell that a header would lack.
func (r *reader) isOtherHeader(record row) bool {
	return slices.ContainsFunc(record.cells, named(r.header.cells[r.column])) && !slices.ContainsFunc(record.cells, looksLikeSerial)
}

func (r *reader) code(line int, cell string) (string, error) {
	code, marked := fromText(cell)
	if strings.ContainsAny(code, "\n\t") {
		return "", refuse(line, "%s has a line break or a tab inside; put one code in each cell", show(cell))
	}
	if isUnreadable(code) {
		return "", notText(line, cell)
	}
	if !marked && !r.options.Verbatim {
		if cause := damage(code); cause != "" {
			return "", refuse(line, "%s is %s; %s", show(code), cause, exportAgain)
		}
		if isRemark(code, r.firstCode) {
			return "", refuse(line, "%s reads like a remark or a total; remove the line, or pass --verbatim if it is a code", show(code))
		}
	}
	if _, err := coupon.Normalise(code); err != nil {
		return "", refuse(line, "%s: %v", show(code), err)
	}
	if r.summary.Codes++; r.summary.Codes == 1 {
		r.firstCode = code
	}
	r.numbers.add(line, code)
	return code, nil
}

func isUnreadable(cell string) bool {
	return strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

func notText(line int, cells ...string) error {
	return refuse(line, "%s is not readable text; save the file as CSV in UTF-8", show(cells...))
}

func (r *reader) finish() (Summary, error) {
	switch {
	case r.summary.Codes == 0:
		return Summary{}, ErrNoCodes
	case r.options.Verbatim:
	case r.numbers.allRounded():
		first := r.numbers.firstRounded
		return Summary{}, refuse(first.line, "%s and every other long number have only zeros after digit %d, as a spreadsheet leaves them; %s",
			show(first.cells...), spreadsheetDigits, exportAgain)
	case r.numbers.mayLackZeros():
		r.note("the codes are numbers of %d to %d digits and none starts with 0; check that a spreadsheet has not dropped leading zeros",
			r.numbers.shortest, r.numbers.longest)
	}
	return r.summary, nil
}
