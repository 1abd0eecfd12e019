// Package template renders a date and a counter as text, such as INV-20270102-000001.
package template

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on the machine's files
	"unicode"

	"idmint/backends"
)

const maxWidth = 18

// dateFields are rendered in as many digits as their names have letters.
var dateFields = map[string]func(time.Time) int{
	"yyyy": time.Time.Year,
	"yy":   time.Time.Year,
	"MM":   func(t time.Time) int { return int(t.Month()) },
	"dd":   time.Time.Day,
	"HH":   time.Time.Hour,
	"mm":   time.Time.Minute,
}

// Template is a parsed FORMAT.
//
// Only the counter can vary in width, so a text can be taken apart in one way
// only: two texts are equal just if their periods and their counters are.
type Template struct {
	parts []part
	tail  string
	zone  *time.Location
	max   int64
}

// part is a field and the literal text before it.
type part struct {
	before string
	width  int
	date   func(time.Time) int // nil for the counter
}

// Parse checks a format and the name of a time zone. No name means UTC.
func Parse(format, zone string) (*Template, error) {
	if len(format) > backends.MaxNameBytes {
		return nil, fmt.Errorf("FORMAT is longer than %d bytes", backends.MaxNameBytes)
	}
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	t := &Template{zone: location, tail: format}
	for strings.ContainsAny(t.tail, "{}") {
		if err := t.parseField(); err != nil {
			return nil, err
		}
	}
	if t.max == 0 {
		return nil, errors.New("FORMAT needs the counter, {n} or {n:6}: without it the same text would come twice")
	}
	return t, nil
}

// loadZone refuses the names that mean something else on each machine: Local,
// and files such as localtime and posixrules, which no capital letter begins.
func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name != "" && !unicode.IsUpper(rune(name[0])) {
		return nil, fmt.Errorf("unknown time zone %.64q: use a name such as UTC or Europe/Berlin", name)
	}
	return zone, nil
}

// parseField moves the first field of the tail, and the text before it, to the parts.
func (t *Template) parseField() error {
	before, rest, _ := strings.Cut(t.tail, "{")
	name, rest, closed := strings.Cut(rest, "}")
	if !closed || strings.Contains(before, "}") {
		return errors.New("FORMAT has a brace without its partner")
	}
	field := part{before: before, width: len(name), date: dateFields[name]}
	if field.date == nil {
		if t.max != 0 && isCounter(name) {
			return errors.New("FORMAT takes the counter, {n}, only once")
		}
		var err error
		if field.width, t.max, err = parseCounter(name); err != nil {
			return err
		}
	}
	t.parts, t.tail = append(t.parts, field), rest
	return nil
}

func isCounter(name string) bool { return name == "n" || strings.HasPrefix(name, "n:") }

func parseCounter(name string) (width int, largest int64, err error) {
	if !isCounter(name) {
		return 0, 0, fmt.Errorf("FORMAT has no field %q: use {n} or {n:6}, and the fixed-width {yyyy} {yy} {MM} {dd} {HH} {mm}, "+
			"which cannot render one text twice", "{"+name+"}")
	}
	if name == "n" {
		return 0, math.MaxInt64, nil
	}
	width, err = strconv.Atoi(name[len("n:"):])
	if err != nil || width < 1 || width > maxWidth {
		return 0, 0, fmt.Errorf("the width in %q must be from 1 to %d", "{"+name+"}", maxWidth)
	}
	return width, int64(math.Pow10(width)) - 1, nil
}

// Max returns the largest counter that fits.
func (t *Template) Max() int64 { return t.max }

// Period returns the digits of the date fields at a time. Each period has its own counter.
func (t *Template) Period(now time.Time) string {
	now = now.In(t.zone)
	digits := make([]byte, 0, 16)
	for _, field := range t.parts {
		if field.date != nil {
			digits = appendPadded(digits, int64(field.date(now)%int(math.Pow10(field.width))), field.width)
		}
	}
	return string(digits)
}

// Append appends the text for a result of Period and a counter from 0 to Max.
func (t *Template) Append(dst []byte, period string, n int64) []byte {
	for _, field := range t.parts {
		dst = append(dst, field.before...)
		if field.date == nil {
			dst = appendPadded(dst, n, field.width)
		} else {
			dst, period = append(dst, period[:field.width]...), period[field.width:]
		}
	}
	return append(dst, t.tail...)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	digits := strconv.AppendInt(make([]byte, 0, maxWidth+1), n, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
