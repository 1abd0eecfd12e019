package segment

import (
	"context"

	"idmint/backends"
)

// view is what this node knows of a key that its mark does not say.
type view struct {
	issued int64            // the last ID that it issued, or -1
	held   []backends.Range // of ordinals
}

// change decides a key's new definition inside an edit. It gets nil for a key that does
// not exist, and returns nil to leave the key as it is.
type change func(key *backends.Mark, old *definition, here view) (*definition, error)

// redefine applies a change, and returns once this node and every node in touch obey it.
// The key is then listed unless drop is set.
func (s *Sequences) redefine(ctx context.Context, name string, drop bool, decide change) error {
	here := s.viewOf(name)
	var news state
	var before, after backends.Mark
	ids := []backends.MarkID{backends.KeyMarks.With(name), backends.StoreMark}
	err := s.edit(ctx, backends.Edit{IDs: ids, Apply: func(marks []backends.Mark) (err error) {
		key, revision := &marks[0], &marks[1]
		before = *key
		var def *definition
		if key.Exists() {
			if def, err = s.definitionOf(key); err != nil {
				return err
			}
		}
		changed, err := decide(key, def, here)
		if changed != nil && (changed.text != key.Definition || key.Listed == drop) {
			if key.Exists() { // no node can hold anything of a new key
				revision.Value++
				revision.Save(backends.MirrorBeforeUse)
				key.Revision = revision.Value
			}
			def = changed
			define(key, def)
			key.Listed = !drop
		}
		news, after = stateOf(key, def), *key
		return err
	}})
	if err != nil {
		return err
	}
	s.giveBack(ctx, s.obey(name, news, &before, &after))
	return s.Cluster.AwaitObeyed(ctx, news.revision)
}

func (s *Sequences) viewOf(key string) view {
	here := view{issued: -1}
	if q := s.index.find([]byte(key)); q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.form.periodName() == "" {
			here.issued = q.lastID(s.Lane)
		}
		for _, l := range q.held.leases {
			here.held = append(here.held, l.Range)
		}
	}
	return here
}

func (s *Sequences) obey(key string, news state, before, after *backends.Mark) tail {
	q := s.index.find([]byte(key))
	if q == nil {
		return tail{}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.token != 0 && q.token == before.Token { // the write was this node's, so its tail can still go back
		q.token, q.mark = after.Token, after.Value
	}
	return q.adopt(news, s.Lane)
}
