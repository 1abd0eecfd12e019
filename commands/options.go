package commands

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Option is a keyword's share of a command: how many values follow it, and where they go.
type Option struct {
	Values int
	Set    func(values [][]byte) error
}

// Options maps upper-case keywords to what they take.
type Options map[string]Option

// FlagOption takes no value.
func FlagOption(to *bool) Option {
	return Option{0, func([][]byte) error { *to = true; return nil }}
}

// TextOption takes one value and copies it.
func TextOption(to *string) Option {
	return Option{1, func(values [][]byte) error { *to = string(values[0]); return nil }}
}

// IntOption takes one integer for each target.
func IntOption(to ...*int64) Option {
	return Option{len(to), func(values [][]byte) (err error) {
		for i, value := range values {
			if *to[i], err = parseInteger(value); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Parse reads Args[from:] as options, in any order and case, and returns the keywords given.
// It refuses an unknown or repeated keyword and a missing value.
func (c *Call) Parse(from int, options Options) (given map[string]bool, err error) {
	given = map[string]bool{}
	for args := c.Args[from:]; len(args) > 0; {
		keyword, option, known := options.find(args[0])
		switch {
		case !known:
			return nil, fmt.Errorf("%w: unknown option '%.32s'; the options are %s",
				ErrSyntax, args[0], strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		case given[keyword]:
			return nil, fmt.Errorf("%w: %s is given twice", ErrSyntax, keyword)
		case len(args) <= option.Values:
			return nil, fmt.Errorf("%w: %s lacks a value", ErrSyntax, keyword)
		}
		if err := option.Set(args[1 : 1+option.Values]); err != nil {
			return nil, fmt.Errorf("%s: %w", keyword, err)
		}
		given[keyword] = true
		args = args[1+option.Values:]
	}
	return given, nil
}

func (o Options) find(arg []byte) (string, Option, bool) {
	for keyword, option := range o {
		if isKeyword(arg, keyword) {
			return keyword, option, true
		}
	}
	return "", Option{}, false
}

func ifGiven[T any](given bool, value T) *T {
	if !given {
		return nil
	}
	return &value
}
