package store

import (
	"context"
	"slices"

	"idmint/backends"
)

type editRequest struct {
	backends.Edit
	refusal error
	urgent  bool // one of its marks must reach the mirror before use
}

func (e *editRequest) Key() string { return string(e.IDs[0]) }

// Edit applies one change to some marks, by group commit. Nil means that it is durable.
func (s *Store) Edit(ctx context.Context, edit backends.Edit) error {
	return s.EditAll(ctx, []backends.Edit{edit})[0]
}

// EditAll applies the edits in order, and returns the outcome of each.
func (s *Store) EditAll(ctx context.Context, edits []backends.Edit) []error {
	requests := make([]*editRequest, len(edits))
	for i, edit := range edits {
		requests[i] = &editRequest{Edit: edit}
	}
	batcher := s.edits
	if len(edits) >= maxGroup { // they have no room to share, so they run beside the others
		batcher = NewBatcher(s, applyEdits)
	}
	errs := batcher.doAll(ctx, requests, func(e *editRequest) bool { return e.urgent })
	for i, err := range errs {
		if err == nil {
			errs[i] = requests[i].refusal
		}
	}
	return errs
}

func applyEdits(tx *Tx, edits []*editRequest) error {
	ids := make([]backends.MarkID, 0, len(edits))
	for _, edit := range edits {
		ids = append(ids, edit.IDs...)
	}
	locked, err := tx.lock(ids, slices.ContainsFunc(edits, func(e *editRequest) bool { return !e.ByLatestToken }))
	if err != nil {
		return err
	}
	// Each edit works on copies, so that a refusal leaves nothing behind.
	copies := make([]backends.Mark, len(ids))
	for _, edit := range edits {
		count := len(edit.IDs)
		for i := range count {
			copies[i] = *locked[i]
		}
		if edit.refusal = edit.Apply(copies[:count:count]); edit.refusal == nil {
			for i := range count {
				*locked[i] = copies[i]
				edit.urgent = edit.urgent || copies[i].Written == backends.MirrorBeforeUse
			}
		}
		locked, copies = locked[count:], copies[count:]
	}
	return nil
}
