package commands

import (
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/redcon"

	"idmint/backends"
)

// OK replies +OK.
func (c *Call) OK() { c.out = redcon.AppendOK(c.out) }

// Status replies with a simple string.
func (c *Call) Status(text string) { c.out = redcon.AppendString(c.out, text) }

// Int replies with an integer.
func (c *Call) Int(n int64) {
	if n < 1 || n >= 1e16 {
		c.out = redcon.AppendInt(c.out, n)
		return
	}
	c.out = append(appendDecimal(append(c.out, ':'), uint64(n)), '\r', '\n')
}

// Bool replies with the integer 1 or 0.
func (c *Call) Bool(yes bool) {
	if yes {
		c.Int(1)
	} else {
		c.Int(0)
	}
}

// Bulk replies with bytes.
func (c *Call) Bulk(value []byte) { c.out = redcon.AppendBulk(c.out, value) }

// BulkString replies with text.
func (c *Call) BulkString(value string) { c.out = redcon.AppendBulkString(c.out, value) }

// BulkInt replies with a number as a bulk string, which no client rounds.
func (c *Call) BulkInt(n int64) {
	var digits [20]byte
	c.Bulk(strconv.AppendInt(digits[:0], n, 10))
}

// Grow makes room for about this many bytes of replies, which spares a large one some copying.
func (c *Call) Grow(bytes int) { c.out = slices.Grow(c.out, bytes) }

// verbatim replies with text that redis-cli prints as it is.
func (c *Call) verbatim(text string) {
	if !c.session.resp3 {
		c.BulkString(text)
		return
	}
	c.header('=', len("txt:")+len(text))
	c.out = append(c.out, "txt:"+text+"\r\n"...)
}

// Nil replies that there is no value.
func (c *Call) Nil() {
	if c.session.resp3 {
		c.out = append(c.out, "_\r\n"...)
	} else {
		c.out = redcon.AppendNull(c.out)
	}
}

func (c *Call) textOrNil(text string) {
	if text == "" {
		c.Nil()
	} else {
		c.BulkString(text)
	}
}

// Array starts an array; the next n replies are its elements.
func (c *Call) Array(n int) { c.out = redcon.AppendArray(c.out, n) }

// Set starts a set of n elements, which is an array in RESP2.
func (c *Call) Set(n int) {
	if c.session.resp3 {
		c.header('~', n)
	} else {
		c.Array(n)
	}
}

// Strings replies with an array of bulk strings.
func (c *Call) Strings(values []string) {
	c.Array(len(values))
	for _, value := range values {
		c.BulkString(value)
	}
}

// Map replies with a map, which is a flat array of names and values in RESP2.
func (c *Call) Map(fields ...Field) {
	if c.session.resp3 {
		c.header('%', len(fields))
	} else {
		c.Array(2 * len(fields))
	}
	for _, field := range fields {
		c.BulkString(field.Name)
		field.Write(c)
	}
}

// Fail replaces all that the call has written with the error, once for each repeat.
// Run just returns its error; Fail is for Try and Stretch.
func (c *Call) Fail(err error) {
	kind := backends.KindOf(err)
	c.session.table.countErrors(kind, c.Repeat)
	c.out = redcon.AppendError(c.out[:c.start], string(kind)+" "+err.Error())
	c.repeatReply()
}

// repeatReply gives every repeat the one reply that the call has written.
func (c *Call) repeatReply() {
	end := c.start + (len(c.out)-c.start)*c.Repeat
	for len(c.out) < end {
		copies := c.out[c.start:]
		c.out = append(c.out, clip(copies, end-len(c.out))...)
	}
}

func (c *Call) header(kind byte, n int) {
	c.out = append(strconv.AppendInt(append(c.out, kind), int64(n), 10), '\r', '\n')
}

// Field is one entry of a map. Write gives it exactly one reply as its value.
type Field struct {
	Name  string
	Write func(*Call)
}

// TextField is a bulk string.
func TextField(name, value string) Field { return Field{name, func(c *Call) { c.BulkString(value) }} }

// IntField is an integer.
func IntField(name string, value int64) Field { return Field{name, func(c *Call) { c.Int(value) }} }

// NilField has no value.
func NilField(name string) Field { return Field{name, (*Call).Nil} }

// TimeField is RFC 3339 in UTC with any fraction of a second, or nil for the zero time.
func TimeField(name string, value time.Time) Field {
	if value.IsZero() {
		return NilField(name)
	}
	return TextField(name, value.UTC().Format(time.RFC3339Nano))
}
