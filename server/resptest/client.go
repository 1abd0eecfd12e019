// Package resptest lets tests send exact bytes to a RESP server and see the exact replies.
package resptest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience ends a test that would otherwise hang.
const patience = 2 * time.Minute

// Encode returns a command as an array of bulk strings.
func Encode(args ...string) string {
	var frame strings.Builder
	fmt.Fprintf(&frame, "*%d\r\n", len(args))
	for _, arg := range args {
		frame.WriteString(Bulk(arg))
	}
	return frame.String()
}

// Bulk returns text as a bulk string.
func Bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

// Client is one connection. A failure of it fails the test.
type Client struct {
	net.Conn
	t       testing.TB
	replies *bufio.Reader
}

// Dial connects to a TCP address.
func Dial(t testing.TB, addr string) *Client {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	return On(t, conn)
}

// On takes over a connection, and closes it when the test ends.
func On(t testing.TB, conn net.Conn) *Client {
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &Client{Conn: conn, t: t, replies: bufio.NewReader(conn)}
}

// Send writes the bytes as they are.
func (c *Client) Send(raw string) {
	c.t.Helper()
	if _, err := io.WriteString(c.Conn, raw); err != nil {
		c.t.Fatalf("send: %v", err)
	}
}

// Do sends one command and returns its reply.
func (c *Client) Do(args ...string) string {
	c.t.Helper()
	c.Send(Encode(args...))
	return c.Reply()
}

// Check sends an inline command and requires that its reply starts with want.
func (c *Client) Check(line, want string) {
	c.t.Helper()
	c.Send(line + "\r\n")
	if got := c.Reply(); !strings.HasPrefix(got, want) {
		c.t.Fatalf("%.80s: got %.300q, want %q", line, got, want)
	}
}

// Expect requires that exactly these bytes come next.
func (c *Client) Expect(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	n, err := io.ReadFull(c.replies, got)
	for i := range want {
		if i == n || got[i] != want[i] {
			from := max(0, i-40)
			c.t.Fatalf("at byte %d: got %.200q, want %.200q (%v)", i, got[from:n], want[from:], err)
		}
	}
}

// Reply returns the bytes of the next whole reply.
func (c *Client) Reply() string {
	c.t.Helper()
	var reply strings.Builder
	if err := CopyReply(&reply, c.replies); err != nil {
		c.t.Fatalf("after %.200q: %v", reply.String(), err)
	}
	return reply.String()
}

// Rest returns all that comes until the server closes the connection, which it must do without a reset.
func (c *Client) Rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.replies)
	if err != nil {
		c.t.Fatalf("after %d bytes: %v", len(rest), err)
	}
	return string(rest)
}

// CopyReply copies one well-formed reply of RESP2 or RESP3.
func CopyReply(to io.Writer, from *bufio.Reader) error {
	for left := 1; left > 0; left-- {
		line, err := from.ReadString('\n')
		if err != nil {
			return err
		}
		_, _ = io.WriteString(to, line)
		n, notNumber := strconv.Atoi(strings.TrimSuffix(line[1:], "\r\n"))
		switch kind := line[0]; {
		case strings.IndexByte("+-_,", kind) >= 0 && strings.HasSuffix(line, "\r\n"):
		case notNumber != nil || strings.IndexByte(":$=*~%", kind) < 0:
			return fmt.Errorf("malformed reply %q", line)
		case kind == ':' || n < 0:
		case kind == '%':
			left += 2 * n
		case kind == '*' || kind == '~':
			left += n
		default:
			if _, err := io.CopyN(to, from, int64(n+2)); err != nil {
				return err
			}
		}
	}
	return nil
}
