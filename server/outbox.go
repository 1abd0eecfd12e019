package server

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const chunkBytes = 64 << 10

// outbox is a socket whose Write never blocks, so that its connection can always go on reading.
// What the kernel does not take at once waits in a backlog, which a goroutine sends while there is one.
// TLS sits on top of it and so has the same property.
type outbox struct {
	net.Conn
	direct  *directSocket
	account *account

	backlog  atomic.Int64 // bytes not yet written; only at zero may Write go to the socket
	sent     atomic.Int64 // bytes that have left the backlog
	progress chan struct{}
	sender   sync.WaitGroup

	mu      sync.Mutex
	chunks  [][]byte
	sending bool
	ended   bool // the socket is to be shut for writing after the backlog
	err     error
}

func (o *outbox) Write(p []byte) (int, error) {
	rest := p
	if o.backlog.Load() == 0 {
		if rest = p[o.direct.tryWrite(p):]; len(rest) == 0 {
			return len(p), nil
		}
	}
	o.account.add(int64(len(rest)))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	o.enqueue(rest)
	if !o.sending {
		o.sending = true
		o.sender.Go(o.send)
	}
	return len(p), nil
}

// SetWriteDeadline ignores the deadline that TLS sets when it closes, which would cut off the backlog.
func (o *outbox) SetWriteDeadline(time.Time) error { return nil }

func (o *outbox) enqueue(p []byte) {
	o.backlog.Add(int64(len(p)))
	for len(p) > 0 {
		if len(o.chunks) == 0 || len(o.chunks[len(o.chunks)-1]) == chunkBytes {
			o.chunks = append(o.chunks, nil)
		}
		last := &o.chunks[len(o.chunks)-1]
		n := min(len(p), chunkBytes-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

func (o *outbox) send() {
	var err error
	for chunk := o.take(nil); chunk != nil; chunk = o.take(err) {
		_, err = o.Conn.Write(chunk)
		o.account.add(-int64(len(chunk)))
		o.sent.Add(int64(len(chunk)))
		if err == nil {
			o.backlog.Add(-int64(len(chunk)))
		}
		o.signal()
	}
	o.signal()
}

// take returns the next chunk, or nil when the sender is to stop.
func (o *outbox) take(failure error) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err = failure; failure != nil || len(o.chunks) == 0 {
		o.chunks, o.sending = nil, false
		o.shutIfDone()
		return nil
	}
	chunk := o.chunks[0]
	o.chunks[0], o.chunks = nil, o.chunks[1:]
	return chunk
}

func (o *outbox) signal() {
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// end has the client see the end of the stream once it has had the backlog.
func (o *outbox) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended = true
	o.shutIfDone()
}

func (o *outbox) shutIfDone() {
	if socket, ok := o.Conn.(interface{ CloseWrite() error }); ok && o.ended && !o.sending {
		_ = socket.CloseWrite() // it fails only if the client has gone
	}
}

func (o *outbox) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// await waits until at most the given bytes are unsent. It reports false if
// the socket has failed, or the client has taken nothing for the whole patience.
func (o *outbox) await(bytes int64, patience time.Duration) bool {
	for o.backlog.Load() > bytes {
		if o.failure() != nil {
			return false
		}
		select {
		case <-o.progress:
		case <-time.After(patience):
			return false
		}
	}
	return true
}
