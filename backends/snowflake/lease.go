package snowflake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"idmint/backends"
)

var errTaken = errors.New("another process holds the worker ID")

// grant is the ticks from first up to, but not including, end.
type grant struct{ first, end int64 }

func (g grant) covers(tick int64) bool { return g.first <= tick && tick < g.end }

// write is a state in which this process may have left a worker's mark.
type write struct {
	token int64
	grant grant
}

// lease is this process's dealings with one worker's mark.
//
//  1. A grant starts at or above the ceiling that it found, and is used only after its commit was confirmed.
//  2. A grant grows only while nobody else has reserved anything above it.
//  3. A ceiling is lowered only under a token of ours, and never below the grant's start or a tick that was used.
type lease struct {
	store  Store
	layout Layout
	mark   backends.MarkID

	mu     sync.Mutex // edits run on the store's goroutine
	writes []write    // at most two: the last one seen in the store, and the last one sent
}

// reserve takes or renews the worker up to the tick end. It returns the whole grant, or errTaken.
func (l *lease) reserve(ctx context.Context, held grant, now time.Time, end int64) (grant, error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var granted grant
	err := l.edit(ctx, func(mark *backends.Mark) error {
		if err := ctx.Err(); err != nil {
			return err // too late: the worker may have been released since
		}
		found, err := l.claim(mark, held, l.layout.tickAt(now))
		if err != nil {
			return err
		}
		granted = grant{found.first, max(found.end, end)}
		mark.Value = max(mark.Value, l.layout.startOf(granted.end).UnixMilli())
		mark.Issued = max(mark.Issued, now.UnixMilli())
		l.writes = slices.DeleteFunc(l.writes, func(w write) bool { return w.token != mark.Token })
		mark.Save(backends.MirrorBeforeUse)
		l.writes = append(l.writes, write{mark.Token, granted})
		return nil
	})
	if err != nil {
		return grant{}, err
	}
	return granted, nil
}

// claim returns the ticks just under the ceiling that are ours, which may be none.
func (l *lease) claim(mark *backends.Mark, held grant, now int64) (grant, error) {
	if written, ours := l.recognise(mark); ours {
		return written, nil
	}
	switch ceiling := l.layout.tickAbove(mark.Value); {
	case ceiling == held.end: // a repair wrote it again
		return held, nil
	case ceiling <= now:
		return grant{ceiling, ceiling}, nil
	}
	return grant{}, errTaken
}

// recognise reports whether the mark is as we wrote it, even if that commit's answer was lost.
func (l *lease) recognise(mark *backends.Mark) (grant, bool) {
	for _, w := range l.writes {
		if w.token == mark.Token && w.grant.end == l.layout.tickAbove(mark.Value) {
			return w.grant, true
		}
	}
	return grant{}, false
}

// release gives back the ticks from unused on. The caller has stopped issuing them for good.
func (l *lease) release(ctx context.Context, unused int64) error {
	return l.edit(ctx, func(mark *backends.Mark) error {
		if written, ours := l.recognise(mark); ours {
			mark.Value = l.layout.startOf(max(written.first, unused)).UnixMilli()
			mark.Issued = min(mark.Issued, mark.Value)
			mark.Save(backends.MirrorBeforeUse)
		}
		return nil
	})
}

func (l *lease) edit(ctx context.Context, apply func(*backends.Mark) error) error {
	return l.store.Edit(ctx, backends.Edit{IDs: []backends.MarkID{l.mark}, Apply: func(marks []backends.Mark) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		return apply(&marks[0])
	}})
}
