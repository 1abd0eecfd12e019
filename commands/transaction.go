package commands

import (
	"errors"
	"fmt"
	"unsafe"

	"idmint/backends"
	"idmint/server"
)

// maxQueueBytes bounds the commands of one MULTI, counted about as they were sent.
const maxQueueBytes = 256 << 20

var errQueueFull = fmt.Errorf("the commands of one MULTI may take %d MiB; use several, or a plain pipeline", maxQueueBytes>>20)

func transactionCommands() []Command {
	return []Command{
		{
			Name: "MULTI", Group: ConnectionGroup, Arity: 1, Role: Read, Run: beginTransaction, immediate: true,
			Summary: "Starts queueing commands.", Reply: "OK.",
		},
		{
			Name: "EXEC", Group: ConnectionGroup, Arity: 1, Role: Read, Run: execTransaction, immediate: true,
			Summary: "Runs the queued commands in order, without isolating them from other clients.",
			Reply:   "An array of their replies; `EXECABORT` if one was refused while queueing.",
		},
		{
			Name: "DISCARD", Group: ConnectionGroup, Arity: 1, Role: Read, Run: discardTransaction, immediate: true,
			Summary: "Drops the queued commands.", Reply: "OK.",
		},
		{
			Name: "UNWATCH", Group: ConnectionGroup, Arity: 1, Role: Read, Run: replyOK,
			Summary: "Does nothing, because nothing can be watched.", Reply: "OK.",
		},
	}
}

// transaction is the queue between MULTI and EXEC. It owns copies of the arguments.
type transaction struct {
	open, spoiled bool
	requests      []server.Request
	commands      int // with repeats
	sentBytes     int
	bytes         arena[byte]
	args          arena[[]byte]
}

func (t *transaction) add(request server.Request) error {
	const framing = len("$1\r\n\r\n")
	for _, arg := range request.Args {
		t.sentBytes += (len(arg) + framing) * request.Repeat
	}
	if t.sentBytes > maxQueueBytes {
		return errQueueFull
	}
	args := t.args.keep(request.Args)
	for i, arg := range args {
		args[i] = t.bytes.keep(arg)
	}
	t.requests = append(t.requests, server.Request{Args: args, Repeat: request.Repeat})
	t.commands += request.Repeat
	return nil
}

// spoil has EXEC refuse an open transaction.
func (t *transaction) spoil() {
	if t.open {
		*t = transaction{open: true, spoiled: true}
	}
}

// reset ends the transaction, and keeps the memory of a small one for the next.
func (t *transaction) reset() {
	if t.size() > flushBytes {
		*t = transaction{}
		return
	}
	clear(t.requests)
	*t = transaction{requests: t.requests[:0], bytes: t.bytes.emptied(), args: t.args.emptied()}
}

func (t *transaction) size() int {
	return t.bytes.size() + t.args.size() + cap(t.requests)*int(unsafe.Sizeof(server.Request{}))
}

// arena copies slices into chunks that never move, so that earlier copies stay where they are.
type arena[T byte | []byte] struct {
	chunk []T
	full  int // elements in earlier chunks
}

func (a *arena[T]) keep(values []T) []T {
	const maxChunk = 16384
	if cap(a.chunk)-len(a.chunk) < len(values) {
		a.full += cap(a.chunk)
		a.chunk = make([]T, 0, max(len(values), min(2*cap(a.chunk), maxChunk)))
	}
	from := len(a.chunk)
	a.chunk = append(a.chunk, values...)
	return a.chunk[from:len(a.chunk):len(a.chunk)]
}

func (a *arena[T]) emptied() arena[T] {
	clear(a.chunk)
	return arena[T]{chunk: a.chunk[:0]}
}

func (a *arena[T]) size() int {
	var element T
	return (a.full + cap(a.chunk)) * int(unsafe.Sizeof(element))
}

func (s *session) enqueue(requests []server.Request) []server.Request {
	if !s.multi.spoiled {
		if err := s.multi.add(requests[0]); err != nil {
			return s.refuse(nil, requests, err)
		}
	}
	s.call.begin(requests[0], true)
	s.call.out = append(s.call.out, "+QUEUED\r\n"...)
	s.call.repeatReply()
	return requests[1:]
}

func beginTransaction(c *Call) error {
	if c.session.multi.open {
		return errors.New("MULTI calls can not be nested")
	}
	c.session.multi.open, c.session.multi.spoiled = true, c.session.step == c.session.doomedStep
	return replyOK(c)
}

func execTransaction(c *Call) error {
	multi := &c.session.multi
	if !multi.open {
		return errors.New("EXEC without MULTI")
	}
	defer multi.reset()
	if multi.spoiled {
		return backends.Refusal("EXECABORT", "Transaction discarded because of previous errors.")
	}
	multi.open = false
	c.Array(multi.commands)
	c.session.serve(multi.requests)
	c.Repeat = 1 // the queued commands have used the same call
	return nil
}

func discardTransaction(c *Call) error {
	if !c.session.multi.open {
		return errors.New("DISCARD without MULTI")
	}
	c.session.multi.reset()
	return replyOK(c)
}

// abortedBy is Redis's reply to an EXEC that is itself refused.
func abortedBy(cause error) error {
	text := cause.Error()
	if kind := backends.KindOf(cause); kind != backends.KindOther {
		text = string(kind) + " " + text
	}
	return backends.Refusal("EXECABORT", "Transaction discarded because of: "+text)
}
