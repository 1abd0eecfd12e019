package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"idmint/integration/faults/history"
)

const (
	// replyTimeout outlasts every pause of a node, so that a client sees what the node does on waking.
	replyTimeout = 90 * time.Second
	retryPause   = 50 * time.Millisecond
)

// Fresh stands in a command for a word that was never sent before.
const Fresh = "{fresh}"

// Work is a pipeline that a client sends again and again.
type Work struct {
	Series  *history.Series
	Command string
	Depth   int           // commands in the pipeline; 1 if unset
	Yield   int64         // IDs for each command; 1 if unset
	Text    bool          // the IDs are not numbers
	Drains  bool          // nil is no violation, and ends the client
	Pause   time.Duration // between pipelines
	Rounds  int           // pipelines to send; without end if unset
}

var errEmpty = errors.New("the reply is empty")

// client is one connection that never sends a command twice.
type client struct {
	Work
	addr   string
	conn   redis.Conn
	draw   history.Draw
	served atomic.Int64 // pipelines without a failure
}

// round sends one pipeline and records it. Its error is a reply that no fault excuses.
// The end of ctx breaks it off, so that a test need not wait for a node that it left paused.
func (c *client) round(ctx context.Context) (served bool, err error) {
	if c.conn == nil && !c.connect(ctx) {
		return false, nil
	}
	c.draw = history.Draw{Node: c.addr, Call: time.Now(), Numbers: c.draw.Numbers[:0], Texts: c.draw.Texts[:0]}
	c.send()
	for range max(c.Depth, 1) {
		if problem := c.receive(); problem != nil {
			err = problem
		}
	}
	c.draw.Return = time.Now()
	c.Series.Record(c.draw)
	if c.conn.Err() != nil {
		c.close()
	}
	return c.draw.Failed == 0, err
}

func (c *client) connect(ctx context.Context) bool {
	socket, err := net.Dial("tcp", c.addr)
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	c.conn = redis.NewConn(socket, replyTimeout, replyTimeout)
	return true
}

// send ignores write errors: they break the connection, which receive reports.
func (c *client) send() {
	words := strings.Fields(strings.ReplaceAll(c.Command, Fresh, rand.Text()))
	args := redis.Args{}.AddFlat(words[1:])
	for range max(c.Depth, 1) {
		_ = c.conn.Send(words[0], args...)
	}
	_ = c.conn.Flush()
}

func (c *client) receive() error {
	yield := max(c.Yield, 1)
	reply, err := c.conn.Receive()
	if err != nil {
		c.draw.Failed += yield
		if refusal, ok := errors.AsType[redis.Error](err); ok && !strings.HasPrefix(string(refusal), "TRYAGAIN ") {
			return refusal
		}
		return nil
	}
	switch reply := reply.(type) {
	case nil:
		return errEmpty
	case int64:
		for n := reply - yield + 1; n <= reply; n++ {
			c.draw.Numbers = append(c.draw.Numbers, n)
		}
		return nil
	case []any:
		return c.keep(reply, yield)
	default:
		return c.keep([]any{reply}, yield)
	}
}

func (c *client) keep(ids []any, asked int64) error {
	if c.Text {
		texts, err := redis.Strings(ids, nil)
		if err != nil {
			return err
		}
		c.draw.Texts = append(c.draw.Texts, texts...)
	} else {
		numbers, err := redis.Int64s(ids, nil)
		if err != nil {
			return err
		}
		c.draw.Numbers = append(c.draw.Numbers, numbers...)
	}
	if int64(len(ids)) != asked {
		return fmt.Errorf("%w: %d of %d IDs came", errEmpty, len(ids), asked)
	}
	return nil
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
