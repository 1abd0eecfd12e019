package takeover

import (
	"fmt"
	"math"

	"idmint/backends"
)

// Action is what a takeover does with one key.
type Action string

// The actions.
const (
	Created   Action = "created"   // a new sequence
	Raised    Action = "raised"    // a sequence got a higher floor
	Carved    Action = "carved"    // a sequence got a new gap in place of its last one
	Lifted    Action = "lifted"    // a carved sequence goes on above the source, without a limit
	Unchanged Action = "unchanged" // it was above the source already
	Skipped   Action = "skipped"   // the source's key is not a counter
	Refused   Action = "refused"   // a counter that cannot be taken over safely
)

// Changes reports whether the action writes to idmint.
func (a Action) Changes() bool { return a != Unchanged && a != Skipped && a != Refused }

const unlimited = math.MaxInt64

// Outcome is the decision on one key.
type Outcome struct {
	Key    string
	Action Action
	Floor  int64  // idmint issues only numbers above it
	Max    int64  // and none above this
	Note   string // the reason for leaving the key alone, or a warning
}

// Detail says in words what becomes of the key.
func (o Outcome) Detail() string {
	if o.Action == Skipped || o.Action == Refused {
		return o.Note
	}
	detail := fmt.Sprintf("issues from %d", o.Floor+1)
	if o.Action == Unchanged {
		detail = fmt.Sprintf("already above %d", o.Floor)
	} else if o.Max != unlimited {
		detail += fmt.Sprintf(" to %d", o.Max)
	}
	if o.Note != "" {
		detail += "; " + o.Note
	}
	return detail
}

// sequence is what idmint has under a key.
type sequence struct {
	exists bool
	unfit  string // why it cannot continue a counter, if so
	floor  int64  // no node issues this or less any more
	mark   int64  // nothing above it has been reserved
	max    int64
}

// drawn reports whether a node has reserved numbers since the floor was set.
func (s sequence) drawn() bool { return s.mark > s.floor }

// confinedBelow reports whether the source has passed the sequence's limit, as it has after a carve.
func (s sequence) confinedBelow(source Counter) bool { return s.max <= source.Last }

func refused(source Counter, reason string) Outcome {
	return Outcome{Key: source.Key, Action: Refused, Note: reason}
}

// plan decides on one key. The gap is zero if the source is stopped.
func plan(source Counter, target sequence, gap int64) Outcome {
	switch {
	case source.Unfit != "":
		return Outcome{Key: source.Key, Action: Skipped, Note: source.Unfit}
	case len(source.Key) > backends.MaxNameBytes:
		return refused(source, fmt.Sprintf("the key is longer than %d bytes", backends.MaxNameBytes))
	case source.Last >= unlimited-gap-1:
		return refused(source, "too few 64-bit numbers are left above it")
	case target.unfit != "":
		return refused(source, target.unfit)
	case gap > 0:
		return planGap(source, target, gap)
	default:
		return planRest(source, target)
	}
}

// planGap gives idmint the gap that follows the source's last number.
func planGap(source Counter, target sequence, gap int64) Outcome {
	outcome := Outcome{Key: source.Key, Action: Carved, Floor: source.Last, Max: source.Last + gap}
	switch {
	case source.Unsure != "":
		return refused(source, "no gap is safe: "+source.Unsure)
	case !target.exists:
		outcome.Action = Created
	case !target.confinedBelow(source) && (target.drawn() || target.floor > source.Last):
		return refused(source, "idmint already serves this key outside a carved gap, so a running source can repeat its IDs; "+
			"stop the source and use --source-stopped")
	}
	return outcome
}

// planRest gives idmint all the numbers above the source's last.
func planRest(source Counter, target sequence) Outcome {
	outcome := Outcome{Key: source.Key, Floor: source.Last, Max: unlimited, Note: source.Unsure}
	switch {
	case !target.exists:
		outcome.Action = Created
	case target.confinedBelow(source) && source.Unsure != "":
		return refused(source, "the limit stays: "+source.Unsure)
	case target.confinedBelow(source):
		outcome.Action = Lifted
	case target.floor >= source.Last:
		outcome.Action, outcome.Max = Unchanged, target.max
	default:
		outcome.Action, outcome.Max = Raised, target.max
		if target.drawn() {
			outcome.Note = fmt.Sprintf("idmint had already served this key: both may have issued %d to %d",
				target.floor+1, min(target.mark, source.Last))
		}
	}
	return outcome
}
