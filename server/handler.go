// Package server carries RESP over sockets: framing, limits and the drain. It knows no command.
package server

import "context"

// Request is a command that a client sent Repeat times in a row, byte for byte.
type Request struct {
	Args   [][]byte // never empty; valid until Serve returns
	Repeat int
}

// Handler gives each connection its session.
type Handler interface {
	// Open starts a session. The context ends when the server gives up on a drain.
	Open(ctx context.Context, link Link) Session
}

// Session answers one connection, on that connection's goroutine.
type Session interface {
	// Serve appends the replies to the requests, in order, to out. It may change the requests.
	// After an error the replies are sent and the connection is closed.
	Serve(requests []Request, out []byte) ([]byte, error)
	// Authenticated reports whether the limits for strangers are lifted.
	Authenticated() bool
	// Rest lets go of scratch memory, because the connection has gone quiet.
	Rest()
	// Size returns the bytes that the session keeps for the client, which the budget counts.
	Size() int
	// Close is the last call.
	Close()
}

// Link is what a session may ask of its connection during Serve.
type Link interface {
	// Flush sends replies ahead of the rest and returns an empty buffer to go on with.
	Flush(out []byte) ([]byte, error)
	// Peer describes the connection.
	Peer() Peer
}

// Peer describes a connection.
type Peer struct {
	ID            int64
	Remote, Local string
}
