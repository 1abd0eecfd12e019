package conf

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// mayHoldSecret matches lines that the TOML parser's messages must not quote from.
var mayHoldSecret = regexp.MustCompile(`(?i)pass|mysql|redis|@`)

// readFile takes from the file each setting that no flag or variable gave.
func (s *Settings) readFile(flags flagSet) error {
	raw, err := os.ReadFile(kong.ExpandPath(s.Config))
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err == nil {
		err = s.decode(text, flags)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Config, err)
	}
	return nil
}

func (s *Settings) decode(text []byte, flags flagSet) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty, which would select the default store; fill it or leave --config out")
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return explain(text, err)
	}
	var tables struct {
		Users     []User         `toml:"users"`
		Sequences []SequenceRule `toml:"sequences"`
	}
	// The strict decoder lists every other key with its line: each is a flag's name or a mistake.
	others := &toml.StrictMissingError{}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&tables)
	if err != nil && !errors.As(err, &others) {
		return explain(text, err)
	}
	s.Users, s.Sequences = tables.Users, tables.Sequences
	for _, other := range others.Errors {
		if err := flags.take(other.Key(), values); err != nil {
			line, _ := other.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return nil
}

// explain gives a TOML error its line.
func explain(text []byte, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := syntax.Position()
	if lines := bytes.Split(text, []byte("\n")); line <= len(lines) && mayHoldSecret.Match(lines[line-1]) {
		return fmt.Errorf(`line %d: not valid TOML; write each key once, as key = 'text in straight quotes'`, line)
	}
	return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(syntax.Error(), "toml: "))
}

// take applies one key of the file. Keys are flag names, with underscores or dashes.
func (flags flagSet) take(key toml.Key, values map[string]any) error {
	name := key[len(key)-1]
	flag := flags[strings.ReplaceAll(name, "_", "-")]
	value, topLevel := values[name]
	switch {
	case flag == nil || name == "config":
		return fmt.Errorf("unknown key %q", strings.Join(key, "."))
	case len(key) > 1 || !topLevel:
		return fmt.Errorf("unknown key %q; %s belongs above the first table", strings.Join(key, "."), name)
	case flag.source == fromFile:
		return fmt.Errorf("%s is set twice", name)
	case flag.source == fromFlagOrEnvironment:
		return nil
	}
	flag.source = fromFile
	list, isList := value.([]any)
	if !isList || !flag.IsSlice() {
		list = []any{value}
	}
	for _, item := range list {
		if err := flag.parse(item); err != nil {
			return err
		}
	}
	return nil
}

// parse reads a TOML value as the flag's own parser would read its text.
func (flag *setting) parse(value any) error {
	text, isText := value.(string)
	// TOML would turn the password 1_000 into 1000, so text is never made from a number.
	if !isText && flag.Target.Kind() != reflect.String {
		switch value := value.(type) {
		case bool:
			text, isText = strconv.FormatBool(value), true
		case int64:
			text, isText = strconv.FormatInt(value, 10), true
		}
	}
	if !isText {
		return fmt.Errorf("--%s takes one value: text in quotes, a whole number, true or false, as its kind requires", flag.Name)
	}
	return flag.Parse(kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: text}), flag.Target)
}
