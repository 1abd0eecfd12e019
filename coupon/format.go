package coupon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What a recipe has unless it says otherwise.
const (
	DefaultPattern  = "####-####-####-####"
	DefaultAlphabet = "base36"
)

const (
	// MaxBatch bounds the codes in one batch.
	MaxBatch = 100_000_000
	// guessesPerHit is how rare a lucky guess must be in a batch that is not dense.
	guessesPerHit = 1_000_000

	slot             = "#"
	maxAlphabetBytes = 512
)

var namedAlphabets = map[string]string{
	"base36":   "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
	"readable": "0123456789ABCDEFGHJKMNPQRSTVWXYZ",
	"digits":   "0123456789",
}

// Recipe says what generated codes look like.
type Recipe struct {
	Pattern  string `json:"pattern"`  // each # is a random character
	Alphabet string `json:"alphabet"` // a name, or the characters themselves
	Dense    bool   `json:"dense"`    // codes may be easy to guess
}

func (r Recipe) encode() string {
	encoded, _ := json.Marshal(r) // strings and a bool always encode
	return string(encoded)
}

func decodeRecipe(encoded string) (r Recipe, err error) {
	err = json.Unmarshal([]byte(encoded), &r)
	return r, err
}

// format is a recipe that has been checked.
type format struct {
	literals []string // before, between and after the slots
	symbols  []string // in the order of their normal forms, which is the index's order
	dense    bool
}

func storedFormat(encoded string) (*format, error) {
	recipe, err := decodeRecipe(encoded)
	if err != nil {
		return nil, err
	}
	return newFormat(recipe)
}

func newFormat(r Recipe) (*format, error) {
	symbols, err := parseAlphabet(r.Alphabet)
	if err != nil {
		return nil, err
	}
	switch {
	case len(r.Pattern) > MaxCodeBytes:
		return nil, fmt.Errorf("%w; shorten PATTERN", errLongCode)
	case !strings.Contains(r.Pattern, slot):
		return nil, errors.New("PATTERN needs a # for each random character, as in " + DefaultPattern)
	case !utf8.ValidString(r.Pattern) || strings.ContainsFunc(r.Pattern, unicode.IsControl):
		return nil, errors.New("PATTERN must be printable UTF-8")
	}
	for _, symbol := range symbols {
		if _, err := Normalise(strings.ReplaceAll(r.Pattern, slot, symbol)); err != nil {
			return nil, fmt.Errorf("%w; shorten PATTERN", err)
		}
	}
	return &format{literals: strings.Split(r.Pattern, slot), symbols: symbols, dense: r.Dense}, nil
}

func parseAlphabet(alphabet string) ([]string, error) {
	if len(alphabet) > maxAlphabetBytes || !utf8.ValidString(alphabet) {
		return nil, fmt.Errorf("ALPHABET must be at most %d bytes of UTF-8", maxAlphabetBytes)
	}
	alphabet = cmp.Or(namedAlphabets[strings.ToLower(alphabet)], alphabet)
	symbolOf := map[string]string{}
	for _, r := range alphabet {
		symbol, normal := string(r), fold(string(r))
		if utf8.RuneCountInString(normal) != 1 || !unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S) {
			return nil, fmt.Errorf("ALPHABET may not have %q: dashes, spaces and marks do not tell codes apart", symbol)
		}
		if twin, seen := symbolOf[normal]; seen {
			return nil, fmt.Errorf("ALPHABET has both %q and %q, which are one character to someone typing a code; "+
				"give base36, readable, digits or distinct characters", twin, symbol)
		}
		symbolOf[normal] = symbol
	}
	if len(symbolOf) < 2 {
		return nil, errors.New("ALPHABET needs at least two characters, or one of base36, readable and digits")
	}
	symbols := strings.Split(alphabet, "")
	slices.SortFunc(symbols, func(a, b string) int { return strings.Compare(fold(a), fold(b)) })
	return symbols, nil
}

func (f *format) slots() int { return len(f.literals) - 1 }

// space returns how many codes the format has, or math.MaxInt64 if that is fewer.
func (f *format) space() int64 {
	space, radix := int64(1), int64(len(f.symbols))
	for range f.slots() {
		if space > math.MaxInt64/radix {
			return math.MaxInt64
		}
		space *= radix
	}
	return space
}

// shape is the same for formats whose codes have the same normal forms.
func (f *format) shape() int64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(fold(strings.Join(f.literals, slot) + "\x00" + strings.Join(f.symbols, ""))))
	return int64(hash.Sum64()>>1) | 1
}

// crowdable reports whether earlier batches could ever matter to admit.
func (f *format) crowdable() bool { return f.space() < math.MaxInt64 }

// admit refuses count more codes beside those that the store has of this shape.
func (f *format) admit(count, existing int64) error {
	space := f.space()
	switch {
	case count < 1 || count > MaxBatch:
		return fmt.Errorf("a batch has from 1 to %d codes; generate more in several batches", MaxBatch)
	case count+existing > space:
		return fmt.Errorf("%d codes cannot fit: the pattern has %d and the store already holds %d; add a # to PATTERN",
			count, space, existing)
	case !f.dense && count+existing > space/guessesPerHit:
		return fmt.Errorf("the codes would be easy to guess: one guess in %d would hit, and the limit is one in a million; "+
			"add a # to PATTERN, or give COUPON.GENERATE the option DENSE", space/(count+existing))
	}
	return nil
}
