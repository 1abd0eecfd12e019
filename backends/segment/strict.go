package segment

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"idmint/backends"
)

var errNotStrict = errors.New("SEQ.TAKE needs a STRICT sequence: create one, or change this one with SEQ.ALTER")

// strictDraw is a draw that moves the mark by exactly what it serves, so the order of commits is the order of IDs.
type strictDraw struct {
	counter
	want  Want
	above int64  // the last ordinal that this node served
	ref   string // empty unless this is SEQ.TAKE

	state
	drawn  Drawn
	last   int64
	repeat bool // the ref had its number already; counter.period is then that number's
}

func (s *Sequences) newStrictDraw(q *sequence, want Want) *strictDraw {
	if q.def != nil {
		q.enterPeriod(s.periodNow(q.def))
	}
	return &strictDraw{counter: counter{q.key, q.form.periodName()}, want: want, above: q.last}
}

// drawStrict takes over q's lock.
func (s *Sequences) drawStrict(ctx context.Context, q *sequence, want Want, ranges []backends.Range) (Drawn, error) {
	d := s.newStrictDraw(q, want)
	q.mu.Unlock()
	err := s.edit(ctx, backends.Edit{IDs: d.ids(), Apply: func(marks []backends.Mark) error { return s.advance(d, marks) }})
	if err != nil {
		return Drawn{}, err
	}
	drawn, err := s.finishStrict(d)
	drawn.Ranges = append(ranges, drawn.Ranges...)
	return drawn, err
}

// advance runs inside the edit. It serves nothing if the sequence is not what the node took it for.
func (s *Sequences) advance(d *strictDraw, marks []backends.Mark) error {
	o, err := s.open(d.counter, marks)
	d.state, d.drawn = o.state, Drawn{}
	if err != nil || o.mark == nil || !o.def.Strict {
		return err
	}
	o.free.above = max(o.free.above, d.above)
	var free holdings
	if size := o.free.size(); size > 0 {
		free.add(lease{Range: backends.Range{First: o.free.above + 1, Last: o.free.above + size}}, false)
	}
	if d.last = free.take(d.want, o.free, &s.Lane, &d.drawn); d.drawn.Units == 0 {
		return o.def.exhausted()
	}
	o.mark.Value = s.Lane.ID(d.last)
	o.mark.Issued = o.mark.Value
	o.mark.Save(backends.MirrorSoon)
	return nil
}

func (s *Sequences) finishStrict(d *strictDraw) (Drawn, error) {
	q := s.locked([]byte(d.key))
	defer q.mu.Unlock()
	q.adopt(d.state, s.Lane)
	if d.drawn.Units == 0 {
		return Drawn{}, errRedefined
	}
	count, last := int64(d.drawn.Units)*d.want.Size, d.last
	if d.drawn.Form = q.form; d.period != q.form.periodName() {
		d.drawn.Form, last = d.def.formFor(d.period), -1
	}
	if !d.repeat {
		s.served(q, count, last)
	}
	return d.drawn, nil
}

// Take asks for the number of a ref, and gets the same one however often it asks.
type Take struct {
	Key, Ref string
	Drawn    Drawn
	Err      error
}

// TakeAll answers the takes in order, in as few commits as it can.
func (s *Sequences) TakeAll(ctx context.Context, takes []*Take) {
	ctx, cancel := context.WithTimeout(ctx, backends.Patience)
	defer cancel()
	for takes = slices.Clone(takes); len(takes) > 0; {
		draws, edits := make([]*strictDraw, len(takes)), make([]backends.Edit, len(takes))
		for i, take := range takes {
			draws[i] = s.drawForRef(take)
			edits[i] = s.takeEdit(draws[i])
		}
		for i, err := range s.Store.EditAll(ctx, edits) {
			if takes[i].Err = err; err == nil {
				takes[i].Drawn, takes[i].Err = s.finishStrict(draws[i])
			}
		}
		takes = slices.DeleteFunc(takes, func(take *Take) bool { return !errors.Is(take.Err, errRedefined) })
	}
	s.evictIfFull(ctx)
}

func (s *Sequences) drawForRef(take *Take) *strictDraw {
	one := Want{Units: 1, Size: 1}
	d := &strictDraw{counter: counter{key: take.Key}, want: one, above: -1}
	if q := s.index.find([]byte(take.Key)); q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		d = s.newStrictDraw(q, one)
	}
	d.ref = take.Ref
	return d
}

func (s *Sequences) takeEdit(d *strictDraw) backends.Edit {
	asked := d.counter
	refID := backends.RefMarks.With(strconv.Itoa(len(d.key)) + ":" + d.key + d.ref)
	return backends.Edit{IDs: append(d.ids(), refID), Apply: func(marks []backends.Mark) error {
		marks, ref := marks[:len(marks)-1], &marks[len(marks)-1]
		d.counter, d.repeat = asked, ref.Exists()
		if d.repeat {
			o, err := s.open(asked, marks)
			d.state, d.period = o.state, ref.Definition
			d.drawn = Drawn{Units: 1, Ranges: []backends.Range{{First: ref.Value, Last: ref.Value}}}
			return err
		}
		switch err := s.advance(d, marks); {
		case err != nil:
			return err
		case !d.def.Strict:
			return errNotStrict
		case d.drawn.Units > 0:
			ref.Value, ref.Definition = d.drawn.Ranges[0].First, d.period // digits, so JSON
			ref.Save(backends.MirrorSoon)
		}
		return nil
	}}
}
