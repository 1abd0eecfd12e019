package segment

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"

	"idmint/backends"
	"idmint/backends/segment/scramble"
	"idmint/backends/segment/template"
)

const (
	// DefaultStep is the least that a node leases at a time.
	DefaultStep = 1000
	maxStep     = 1_000_000_000

	cachedDefinitions = 4096
)

// Spec is what SEQ.CREATE says about a sequence.
type Spec struct {
	Start  int64  `json:"start"`
	Max    int64  `json:"max,omitempty"` // 0 for no limit of its own
	Step   int64  `json:"step"`
	Strict bool   `json:"strict,omitempty"`
	Digits int64  `json:"scramble,omitempty"`
	Key    string `json:"key,omitempty"`    // of the scramble, in hex
	Format []byte `json:"format,omitempty"` // bytes, because JSON would alter text that is not UTF-8
	Zone   string `json:"tz,omitempty"`
}

// stored is a definition as the key's mark holds it.
type stored struct {
	Spec
	Floor       int64  `json:"floor"`                  // raised by SET; nothing at or below it is issued
	FirstPeriod string `json:"first_period,omitempty"` // the date for which Start holds
}

func fresh(spec Spec) stored { return stored{Spec: spec, Floor: -1} }

// definition is a stored one made ready for use. It never changes, so keys share it.
type definition struct {
	stored
	text     string
	template *template.Template // nil without FORMAT
	dated    bool               // each period has a counter of its own
	limit    int64              // the highest counter that MAX, SCRAMBLE and FORMAT allow
}

func compile(from stored) (*definition, error) {
	text, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	d := &definition{stored: from, text: string(text), limit: math.MaxInt64}
	if d.Step < 1 || d.Step > maxStep {
		return nil, fmt.Errorf("STEP must be from 1 to %d", maxStep)
	}
	if err := d.compileFormat(); err != nil {
		return nil, err
	}
	if err := d.compileScramble(); err != nil {
		return nil, err
	}
	if d.Max != math.MaxInt64 && d.Max > d.limit {
		return nil, fmt.Errorf("MAX is above %d, the most that SCRAMBLE and FORMAT leave room for", d.limit)
	}
	d.limit = min(d.limit, cmp.Or(d.Max, math.MaxInt64))
	switch {
	case d.Start < 0:
		return nil, errors.New("START must not be negative")
	case d.Start > d.limit:
		return nil, fmt.Errorf("START %d is above %d, the last counter that MAX, SCRAMBLE and FORMAT allow", d.Start, d.limit)
	}
	return d, nil
}

func (d *definition) compileFormat() (err error) {
	if d.Format == nil {
		if d.Zone != "" {
			return errors.New("TZ needs FORMAT")
		}
		return nil
	}
	if d.template, err = template.Parse(string(d.Format), d.Zone); err != nil {
		return err
	}
	d.limit, d.dated = d.template.Max(), d.FirstPeriod != ""
	return nil
}

func (d *definition) compileScramble() error {
	if d.Digits == 0 {
		if d.Key != "" {
			return errors.New("KEY needs SCRAMBLE")
		}
		return nil
	}
	key, err := hex.DecodeString(d.Key)
	if err != nil {
		return errors.New("KEY must be 32, 48 or 64 hex digits")
	}
	permutation, err := scramble.New(key, int(d.Digits))
	switch {
	case err != nil:
		return err
	case permutation.Size() > d.limit:
		return fmt.Errorf("the counter in FORMAT is too narrow for %d scrambled digits", d.Digits)
	case d.Start < 1:
		return errors.New("a scrambled counter has a START of 1 or more")
	}
	d.limit = permutation.Size()
	return nil
}

// floor is the highest counter of a period that must not be issued.
func (d *definition) floor(period string) int64 {
	if period != d.FirstPeriod {
		return 0
	}
	return max(d.Floor, d.Start-1)
}

// sameRendering reports whether both turn a counter into the same text.
func (s *Spec) sameRendering(other *Spec) bool {
	return s.Digits == other.Digits && s.Key == other.Key && string(s.Format) == string(other.Format)
}

func (s *Spec) equal(other *Spec) bool {
	return s.sameRendering(other) && cmp.Or(s.Zone, "UTC") == cmp.Or(other.Zone, "UTC") && s.Start == other.Start &&
		cmp.Or(s.Max, math.MaxInt64) == cmp.Or(other.Max, math.MaxInt64) && s.Step == other.Step && s.Strict == other.Strict
}

// definitionCache lets a million keys with the default definition share one.
type definitionCache struct {
	mu     sync.Mutex
	byText map[string]*definition
	bare   map[bareSpec]*definition
}

type bareSpec struct {
	step   int64
	strict bool
}

// definitionOf returns the definition of an existing key.
func (s *Sequences) definitionOf(key *backends.Mark) (*definition, error) {
	if key.Definition == backends.PoolDefinition {
		return nil, backends.ErrWrongType
	}
	c := &s.definitions
	c.mu.Lock()
	defer c.mu.Unlock()
	if d, ok := c.byText[key.Definition]; ok {
		return d, nil
	}
	var from stored
	if err := json.Unmarshal([]byte(key.Definition), &from); err != nil {
		return nil, errors.New("the sequence's stored definition is damaged")
	}
	d, err := compile(from)
	if err != nil {
		return nil, fmt.Errorf("the sequence's stored definition is unusable: %w", err)
	}
	if c.byText == nil || len(c.byText) == cachedDefinitions {
		c.byText = map[string]*definition{}
	}
	c.byText[key.Definition] = d
	return d, nil
}

// DefaultSpec returns what a new key of this name gets unless SEQ.CREATE says otherwise.
func (s *Sequences) DefaultSpec(key string) Spec {
	step, strict := s.Defaults(key)
	return Spec{Start: 1, Step: cmp.Or(step, DefaultStep), Strict: strict}
}

func (s *Sequences) defaultDefinition(key string) (d *definition, err error) {
	spec := s.DefaultSpec(key)
	bare := bareSpec{spec.Step, spec.Strict}
	c := &s.definitions
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bare[bare] == nil {
		if d, err = compile(fresh(spec)); err != nil {
			return nil, err
		}
		if c.bare == nil {
			c.bare = map[bareSpec]*definition{}
		}
		c.bare[bare] = d
	}
	return c.bare[bare], nil
}
