package segment

import (
	"errors"

	"idmint/backends"
)

var (
	// ErrNoSuchKey is for a key that is unknown or dropped.
	ErrNoSuchKey = errors.New("no such sequence: create it with SEQ.CREATE")
	errDropped   = errors.New("no such sequence: it was dropped; bring it back with SEQ.CREATE")
)

// counter is the mark that a sequence counts on: the key's own, or one date's.
type counter struct{ key, period string }

func (c counter) keyID() backends.MarkID { return backends.KeyMarks.With(c.key) }

// ids names the key first and the counter last. They may be one mark.
func (c counter) ids() []backends.MarkID {
	if c.period == "" {
		return []backends.MarkID{c.keyID()}
	}
	return []backends.MarkID{c.keyID(), backends.PeriodMarks.With(c.period + ":" + c.key)}
}

// periodNow is empty unless the definition is known and dated.
func (s *Sequences) periodNow(def *definition) string {
	if def == nil || !def.dated {
		return ""
	}
	return def.template.Period(s.Wall())
}

// opened is a counter inside an edit.
type opened struct {
	state
	mark *backends.Mark // nil if the sequence is dated and the edit named no date
	free window         // the ordinals that nobody has reserved
}

// open reads the marks that c.ids names, creating the key if that is allowed.
func (s *Sequences) open(c counter, marks []backends.Mark) (o opened, err error) {
	key := &marks[0]
	switch {
	case key.Exists():
		o.def, err = s.definitionOf(key)
	case s.AutoCreate && c.period == "":
		if o.def, err = s.defaultDefinition(c.key); err == nil {
			define(key, o.def)
		}
	default:
		err = ErrNoSuchKey
	}
	switch {
	case err != nil:
		return o, err
	case !key.Listed:
		return o, errDropped
	}
	o.state = stateOf(key, o.def)
	if o.def.dated == (c.period != "") {
		o.mark = &marks[len(marks)-1]
		if !o.mark.Exists() {
			o.mark.Value, o.mark.Issued = o.def.floor(c.period), -1
		}
		o.free = window{s.Lane.Ordinal(max(o.mark.Value, o.def.floor(c.period))), s.Lane.Ordinal(o.def.limit)}
	}
	return o, nil
}

// define gives a key a definition, and lists it. Its mark never goes down.
func define(key *backends.Mark, def *definition) {
	floor := def.floor(def.FirstPeriod)
	if !key.Exists() {
		key.Value, key.Issued = floor, -1
	}
	key.Value, key.Definition, key.Listed = max(key.Value, floor), def.text, true
	key.Save(backends.MirrorBeforeUse)
}
