package server

import (
	"cmp"
	"time"
)

// The limits on one command.
const (
	MaxArgs         = 1 << 20
	MaxCommandBytes = 64 << 20
	MaxInlineBytes  = 64 << 10

	MaxStrangerArgs  = 10       // before AUTH
	MaxStrangerBytes = 16 << 10 // before AUTH; also bounds the replies that wait
)

// The defaults of Limits.
const (
	DefaultConnections = 10_000
	DefaultUnreadBytes = 256 << 20
	DefaultBudgetBytes = 1 << 30
	DefaultAuthTime    = 30 * time.Second
)

// Limits bounds what clients may use. A zero field takes its default.
type Limits struct {
	Connections int
	UnreadBytes int64         // of one connection's replies
	BudgetBytes int64         // of all connections' buffers; past it the largest holder is closed
	AuthTime    time.Duration // for a TLS handshake and AUTH
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Connections: cmp.Or(l.Connections, DefaultConnections),
		UnreadBytes: cmp.Or(l.UnreadBytes, DefaultUnreadBytes),
		BudgetBytes: cmp.Or(l.BudgetBytes, DefaultBudgetBytes),
		AuthTime:    cmp.Or(l.AuthTime, DefaultAuthTime),
	}
}

const (
	restingBytes = 1 << 10   // the read buffer of a quiet connection
	burstBytes   = 64 << 10  // the read buffer of a busy one, unless one command is larger
	keptBytes    = 512 << 10 // the largest reply buffer that is used again
	maxBatch     = 4096      // requests in one call of Serve

	restAfter = time.Second // of silence, before buffers shrink

	// With more than paceBytes unsent, a connection waits for a client that is reading.
	// One that takes nothing for paceTime is still writing, and must be read from.
	paceBytes = 1 << 20
	paceTime  = 100 * time.Millisecond

	stallTime = 3 * time.Second       // without reading, at the limit or at the close, loses the replies
	quietTime = 25 * time.Millisecond // without input, before a socket is closed
)
