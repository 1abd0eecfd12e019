package codefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRowBytes bounds a row, so that a quote that is never closed cannot fill the memory.
const maxRowBytes = 1 << 20

// lines yields the lines of a file, and can look ahead.
type lines struct {
	scanner *bufio.Scanner // nil if there is nothing after ahead
	ahead   []string
	number  int // of the line that next returned last
}

func newLines(file io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(file, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())))
	scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	scanner.Split(splitLine)
	return &lines{scanner: scanner}
}

// splitLine ends a line at LF, CRLF or CR.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}

// peek returns a reader of the next count lines, and leaves them unread.
func (l *lines) peek(count int) lines {
	for len(l.ahead) < count && l.scan() {
		l.ahead = append(l.ahead, l.scanner.Text())
	}
	return lines{ahead: l.ahead, number: l.number}
}

// scan stops at an error, after which a Scanner would still yield part of a line.
func (l *lines) scan() bool { return l.scanner.Err() == nil && l.scanner.Scan() }

func (l *lines) next() (line string, err error) {
	switch {
	case len(l.ahead) > 0:
		line, l.ahead = l.ahead[0], l.ahead[1:]
	case l.scanner == nil:
		return "", io.EOF
	case l.scan():
		line = l.scanner.Text()
	case errors.Is(l.scanner.Err(), bufio.ErrTooLong):
		return "", refuse(l.number+1, "the line is longer than 1 MiB; put each code on a line of its own")
	case l.scanner.Err() != nil:
		return "", l.scanner.Err()
	default:
		return "", io.EOF
	}
	l.number++
	return line, nil
}

// row is a CSV record, without padding and without empty cells at its end.
type row struct {
	line  int
	cells []string
}

func (r row) blank() bool { return len(r.cells) == 0 }

func (r row) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// row reads one record, which any of the delimiters divides.
//
// encoding/csv does not serve here. Strict, it refuses padding around quotes and
// an inch mark in a note; lazy, it lets an unclosed quote swallow the codes below.
func (l *lines) row(delimiters string) (row, error) {
	rest, err := l.next()
	if err != nil {
		return row{}, err
	}
	r := row{line: l.number}
	for more := true; more; {
		cell, after := cutCell(rest, delimiters)
		if strings.HasPrefix(unpad(cell), `"`) {
			if cell, after, err = l.quoted(rest, delimiters); err != nil {
				return row{}, err
			}
		}
		// Where there is only one column, empty cells before it are indentation.
		if cell = unpad(cell); cell != "" || !r.blank() || delimiters != anyDelimiter {
			r.cells = append(r.cells, cell)
		}
		if more = after != ""; more {
			rest = after[1:]
		}
	}
	for !r.blank() && r.cells[len(r.cells)-1] == "" {
		r.cells = r.cells[:len(r.cells)-1]
	}
	return r, nil
}

// cutCell cuts text in front of its first delimiter.
func cutCell(text, delimiters string) (cell, after string) {
	if end := strings.IndexAny(text, delimiters); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// quoted reads the cell that the first quote in text opens, over as many lines as it takes.
func (l *lines) quoted(text, delimiters string) (cell, after string, err error) {
	opened := l.number
	_, text, _ = strings.Cut(text, `"`)
	var content strings.Builder
	for content.Len() <= maxRowBytes {
		part, rest, found := strings.Cut(text, `"`)
		content.WriteString(part)
		switch {
		case !found:
			content.WriteByte('\n')
			if text, err = l.next(); errors.Is(err, io.EOF) {
				return "", "", unclosed(opened)
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(rest, `"`):
			content.WriteByte('"')
			text = rest[1:]
		default:
			if stray, after := cutCell(rest, delimiters); unpad(stray) == "" {
				return content.String(), after, nil
			}
			return "", "", unclosed(opened)
		}
	}
	return "", "", unclosed(opened)
}

func unclosed(line int) error {
	return refuse(line, "a cell starts with a quote but does not end with one; close the quote or remove it")
}

// unpad removes spaces and invisible marks from both ends.
func unpad(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	})
}
