package commands

import (
	"iter"
	"time"
)

// fillChunk is how many ObjectIds or UUIDs are made under one hold of their generator's lock.
const fillChunk = 128

// drawShape is what one command that draws IDs asks for.
type drawShape struct {
	each    int
	asArray bool
}

// drawShape reads the optional count, which is the last argument, at index i.
func (c *Call) drawShape(i int) (shape drawShape, err error) {
	switch {
	case i == len(c.Args):
		return drawShape{each: 1}, nil
	case i < len(c.Args)-1:
		return drawShape{}, ErrSyntax
	}
	count, err := c.Count(i)
	return drawShape{count, true}, err
}

// replies frames the replies to all of the call's repeats. It yields how many IDs to write next.
func (s drawShape) replies(c *Call) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !s.asArray {
			yield(c.Repeat)
			return
		}
		for range c.Repeat {
			if c.Array(s.each); !yield(s.each) {
				return
			}
		}
	}
}

// drawTexts answers a draw of IDs whose texts are all of one length. write replies with up to fillChunk of them.
func (c *Call) drawTexts(countAt, length int, write func(count int) error) error {
	shape, err := c.drawShape(countAt)
	if err != nil {
		return err
	}
	c.Grow(c.Portion(shape.each) * (length + len("$00\r\n\r\n")))
	for left := range shape.replies(c) {
		for ; left > 0; left -= fillChunk {
			if err := write(min(left, fillChunk)); err != nil {
				return err
			}
		}
	}
	return nil
}

// bulkCopies replies with count copies of a text, and yields each but the first to be overwritten.
func (c *Call) bulkCopies(text []byte, count int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		from := len(c.out)
		c.Bulk(text)
		size := len(c.out) - from
		for made := 1; made < count; made *= 2 {
			c.out = append(c.out, c.out[from:][:min(made, count-made)*size]...)
		}
		texts := c.out[from+size-len(text)-len("\r\n"):]
		for i := 1; i < count; i++ {
			if !yield(i, texts[i*size:][:len(text)]) {
				return
			}
		}
	}
}

func instantFields(t time.Time) []Field {
	return []Field{TimeField("time", t), IntField("time_ms", t.UnixMilli())}
}
