package coupon

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func seededSecret(seed byte) []byte {
	secret := make([]byte, secretBytes)
	must(rand.NewChaCha8([32]byte{seed}).Read(secret))
	return secret
}

func seededCandidates(recipe Recipe, seed byte) *candidates {
	return must(newCandidates(must(newFormat(recipe)), seededSecret(seed)))
}

func TestBadRecipesAreRefusedWithTheirCause(t *testing.T) {
	for cause, recipe := range map[string]Recipe{
		"needs a #":          {Pattern: "SALE", Alphabet: "digits"},
		"at most 64":         {Pattern: strings.Repeat("#", 65), Alphabet: "digits"},
		"shorten PATTERN":    {Pattern: strings.Repeat("#", 33), Alphabet: "АБ"},
		"printable":          {Pattern: "#\r\n#", Alphabet: "digits"},
		`both "a" and "A"`:   {Pattern: "#", Alphabet: "abA"},
		`both "1" and "１"`:   {Pattern: "#", Alphabet: "1１"},
		`may not have "-"`:   {Pattern: "#", Alphabet: "A-Z"},
		"at least two":       {Pattern: "#", Alphabet: "A"},
		"at most 512 bytes":  {Pattern: "#", Alphabet: "AB\xff"},
		"base36, readable a": {Pattern: "#"},
	} {
		if _, err := newFormat(recipe); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v: got %v, want %q", recipe, err, cause)
		}
	}
}

func TestOneGuessInAMillionIsTheLimit(t *testing.T) {
	f := must(newFormat(Recipe{Pattern: "#########", Alphabet: "digits"}))
	equal(t, "at the limit", f.admit(1000, 0), nil)
	equal(t, "past it", f.admit(1001, 0) != nil, true)
	equal(t, "past it with earlier batches", f.admit(1, 1000) != nil, true)
	equal(t, "no codes", f.admit(0, 0) != nil, true)
	dense := must(newFormat(digits("###")))
	equal(t, "a full pattern", dense.admit(1000, 0), nil)
	equal(t, "an overfull one", dense.admit(1001, 0) != nil, true)
	equal(t, "too large a batch", must(newFormat(standard)).admit(MaxBatch+1, 0) != nil, true)
}

func TestPatternsThatAreTypedAlikeHaveOneShape(t *testing.T) {
	shape := func(pattern, alphabet string) int64 {
		return must(newFormat(Recipe{Pattern: pattern, Alphabet: alphabet})).shape()
	}
	equal(t, "same", shape("x-##-##", "digits"), shape("X####", "9876543210"))
	equal(t, "another prefix", shape("X####", "digits") == shape("Y####", "digits"), false)
}

func TestCandidatesFitTheirPatternAndSortAsTheIndexDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[A-Za-z]{0,3}(#[-x ]?){1,20}`).Draw(t, "pattern")
		alphabet := rapid.SampledFrom([]string{"10", "zyxAB", "ЖЯq7", namedAlphabets["base36"]}).Draw(t, "alphabet")
		c := seededCandidates(Recipe{Pattern: pattern, Alphabet: alphabet}, rapid.Byte().Draw(t, "seed"))
		count := min(c.limit, rapid.Int64Range(1, 200).Draw(t, "count"))
		shape := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "#", "["+alphabet+"]") + "$")

		var normals []string
		drawn := map[int64]bool{}
		for slice := range c.sorted(count, rapid.Int64Range(1, 200).Draw(t, "slice")) {
			for _, r := range slice {
				if code := c.code(r.draw); !shape.MatchString(code) || drawn[r.draw] {
					t.Fatalf("draw %d is %q, or came twice", r.draw, code)
				}
				drawn[r.draw], normals = true, append(normals, c.normal(r.draw))
			}
		}
		if int64(len(normals)) != count || !slices.IsSorted(normals) {
			t.Fatalf("got %q, want %d in order", normals, count)
		}
	})
}

func TestAShuffleIsAPermutationWithAnInverse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(1, 1500).Draw(t, "size")
		s := newShuffle(must(newOracle(seededSecret(rapid.Byte().Draw(t, "seed")))), size)
		for n := range size {
			if image := s.forward(n); image < 0 || image >= size || s.backward(image) != n {
				t.Fatalf("%d went to %d and came back as %d", n, image, s.backward(image))
			}
		}
	})
}

// isUniform is a chi-squared test, at about five standard deviations.
func isUniform[K comparable](counts map[K]float64, cells float64) bool {
	var total, statistic float64
	for _, count := range counts {
		total += count
	}
	for _, count := range counts {
		statistic += (count - total/cells) * (count - total/cells) / (total / cells)
	}
	return float64(len(counts)) == cells && statistic < cells+5*math.Sqrt(2*cells)
}

func TestACharacterSaysNothingAboutTheNextCode(t *testing.T) {
	for _, recipe := range []Recipe{digits("######"), digits(strings.Repeat("#", 20))} {
		c := seededCandidates(recipe, 1)
		codes := c.normals(0, 20_000)
		for slot := range c.format.slots() {
			pairs := map[[2]byte]float64{}
			for pair := range slices.Chunk(codes, 2) {
				pairs[[2]byte{pair[0][slot], pair[1][slot]}]++
			}
			if !isUniform(pairs, 100) {
				t.Errorf("%s: slot %d of neighbouring codes is not uniform", recipe.Pattern, slot)
			}
		}
	}
}

func TestALargeRangeHasNoModuloBias(t *testing.T) {
	const third = 1 << 62 // without rejection, one remainder of 3 would come twice as often
	o, remainders := must(newOracle(seededSecret(1))), map[uint64]float64{}
	for row := range uint64(3000) {
		remainders[o.below(3*third, row, 0)%3]++
	}
	equal(t, "uniform", isUniform(remainders, 3), true)
}

func TestEveryOrderOfASmallImportIsAsLikely(t *testing.T) {
	orders, random := map[[4]int64]float64{}, rand.NewChaCha8([32]byte{})
	for range 2400 {
		secret := make([]byte, secretBytes)
		must(random.Read(secret))
		s := must(importOrder(&batch{Secret: secret, Count: 4}))
		orders[[4]int64{s.forward(0), s.forward(1), s.forward(2), s.forward(3)}]++
	}
	equal(t, "uniform", isUniform(orders, 24), true)
}
