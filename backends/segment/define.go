package segment

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"idmint/backends"
	"idmint/backends/segment/template"
)

var errOtherRendering = errors.New("the key was dropped, and can come back only through SEQ.CREATE " +
	"with the SCRAMBLE, KEY and FORMAT that it had: others could repeat its IDs")

// Create defines a key. The same definition again is no error; a dropped key goes on above its mark.
func (s *Sequences) Create(ctx context.Context, name string, spec Spec) error {
	keyGiven := spec.Key != ""
	wanted, err := s.prepare(spec)
	if err != nil {
		return err
	}
	return s.redefine(ctx, name, false, func(key *backends.Mark, old *definition, _ view) (*definition, error) {
		if old == nil {
			return wanted, nil
		}
		next := wanted.stored
		if !keyGiven && next.Digits != 0 {
			next.Key = old.Key
		}
		switch {
		case key.Listed && next.equal(&old.Spec):
			return nil, nil
		case key.Listed:
			return nil, errors.New("the key already exists with another definition: see SEQ.INFO, and change it with SEQ.ALTER")
		case !next.sameRendering(&old.Spec):
			return nil, errOtherRendering
		}
		if !old.dated {
			next.Floor = old.floor("")
		}
		return compile(next)
	})
}

// prepare checks a new definition and fills in what its creator chooses.
func (s *Sequences) prepare(spec Spec) (*definition, error) {
	next := fresh(spec)
	next.Key = strings.ToLower(spec.Key)
	if spec.Digits != 0 && spec.Key == "" {
		if !s.Lane.Whole() {
			return nil, errors.New("in a lane, SCRAMBLE needs a KEY, the same in every lane: different keys would collide")
		}
		key := make([]byte, 16)
		_, _ = rand.Read(key) // never fails
		next.Key = hex.EncodeToString(key)
	}
	if spec.Format != nil {
		format, err := template.Parse(string(spec.Format), spec.Zone)
		if err != nil {
			return nil, err
		}
		next.FirstPeriod = format.Period(s.Wall())
	}
	def, err := compile(next)
	if err == nil && s.Lane.Ordinal(def.limit) == s.Lane.Ordinal(def.Start-1) {
		return nil, fmt.Errorf("lane %v has no number from %d to %d", s.Lane, def.Start, def.limit)
	}
	return def, err
}

// plain returns the definition with which SET or a draw brings an unknown or dropped key to life.
// A dropped one keeps its own: its MAX may be all that parts it from another system's IDs.
func (s *Sequences) plain(name string, old *definition) (stored, error) {
	switch {
	case old == nil:
		return fresh(s.DefaultSpec(name)), nil
	case !old.isPlain():
		return stored{}, errOtherRendering
	}
	return old.stored, nil
}

// revive brings a dropped key back for a draw, and returns errRedefined if it did.
func (s *Sequences) revive(ctx context.Context, name string) error {
	err := s.redefine(ctx, name, false, func(key *backends.Mark, old *definition, _ view) (*definition, error) {
		if key.Listed {
			return old, nil
		}
		next, err := s.plain(name, old)
		if err != nil {
			return nil, err
		}
		return compile(next)
	})
	if err != nil {
		return err
	}
	return errRedefined
}

// Alteration is what SEQ.ALTER changes. A nil field stays as it is.
type Alteration struct {
	Strict           *bool
	Step, Max, Above *int64
}

// Alter changes a sequence while it serves.
func (s *Sequences) Alter(ctx context.Context, name string, alter Alteration) error {
	return s.redefine(ctx, name, false, func(key *backends.Mark, old *definition, here view) (*definition, error) {
		if !key.Listed {
			return nil, ErrNoSuchKey
		}
		next := old.stored
		if alter.Strict != nil {
			next.Strict = *alter.Strict
		}
		if alter.Step != nil {
			next.Step = *alter.Step
		}
		if alter.Max != nil {
			if issued := max(key.Issued, here.issued); *alter.Max < issued {
				return nil, fmt.Errorf("MAX %d is below %d, which was issued", *alter.Max, issued)
			}
			next.Max = *alter.Max
		}
		if alter.Above != nil {
			if old.dated {
				return nil, errors.New("ABOVE does not apply to a sequence with a counter for each date")
			}
			next.Floor = max(next.Floor, *alter.Above)
		}
		return compile(next)
	})
}

// Drop hides a key. Its mark and definition stay.
func (s *Sequences) Drop(ctx context.Context, name string) error {
	return s.redefine(ctx, name, true, func(_ *backends.Mark, old *definition, _ view) (*definition, error) {
		if old == nil {
			return nil, ErrNoSuchKey
		}
		return old, nil
	})
}
