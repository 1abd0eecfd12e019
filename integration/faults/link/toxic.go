package link

import (
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

const toxicType = "link"

func init() { toxics.Register(toxicType, new(toxic)) }

type direction int

const (
	requests direction = iota
	answers
)

// toxic applies a link's faults to one direction. It stays in place for the link's whole
// life, because adding or removing a toxic can deadlock with a connection that is closing.
type toxic struct {
	link *Link
	way  direction
}

// Pipe serves one connection.
func (x *toxic) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	var watch watcher
	for chunk := range stub.Input {
		time.Sleep(time.Until(chunk.Timestamp.Add(x.link.admit(x.way))))
		if x.way == requests {
			if caught := watch.inspect(x.link, chunk.Data); caught != nil {
				if !caught.obey(stub, chunk) {
					return
				}
				continue
			}
		}
		stub.Output <- chunk
	}
	x.link.admit(x.way)
}

// admit waits while the direction is blocked, and returns its delay.
func (l *Link) admit(way direction) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.blocked[way] {
		l.changed.Wait()
	}
	if way == requests {
		return 0
	}
	return l.delay
}

// deliver returns once the chunk is written: the writer takes the next one only then.
func deliver(stub *toxics.ToxicStub, chunk *stream.StreamChunk) {
	stub.Output <- chunk
	_ = stub.WriteOutput(&stream.StreamChunk{Data: []byte{}}, time.Second) // a failed write takes no more
}
