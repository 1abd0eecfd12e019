// Package talk lets a test type commands at a node and state the replies that it expects.
package talk

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

// Conn is a user at one node. A command is its words, formatted as by fmt.Sprintf.
// Replies are compared as text: 7, OK, (nil), [1 2 3], or (error) and the message.
type Conn struct {
	t      testing.TB
	node   *testenv.Node
	client *redis.Client
	pid    int
}

const errorMark = "(error) "

// To returns a user of node, who reconnects when the node has restarted.
func To(t testing.TB, node *testenv.Node) *Conn { return &Conn{t: t, node: node} }

// Client returns a client of the node's current process.
func (c *Conn) Client() *redis.Client {
	if c.pid != c.node.Pid() {
		c.client, c.pid = c.node.Client(), c.node.Pid()
	}
	return c.client
}

// Say runs a command and returns its reply.
func (c *Conn) Say(format string, args ...any) string {
	c.t.Helper()
	return c.text(c.Client().Do(c.t.Context(), words(fmt.Sprintf(format, args...))...))
}

// Pipeline sends the commands at once and returns their replies.
func (c *Conn) Pipeline(commands ...string) []string {
	c.t.Helper()
	pipe := c.Client().Pipeline()
	sent := make([]*redis.Cmd, len(commands))
	for i, command := range commands {
		sent[i] = pipe.Do(c.t.Context(), words(command)...)
	}
	_, _ = pipe.Exec(c.t.Context()) // each command has its own error
	replies := make([]string, len(sent))
	for i, cmd := range sent {
		replies[i] = c.text(cmd)
	}
	return replies
}

// Script runs lines of the form "command => reply". An expected
// error matches one that starts with its first word and contains the others.
func (c *Conn) Script(script string) {
	c.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if got := c.Say("%s", command); !Matches(got, want) {
			c.t.Fatalf("%s: got %s, want %s", command, got, want)
		}
	}
}

// Matches reports whether a reply is the expected one, as Script compares them.
func Matches(got, want string) bool {
	refusal, refused := strings.CutPrefix(want, errorMark)
	if !refused {
		return got == want
	}
	kind, parts, _ := strings.Cut(refusal, " ")
	for part := range strings.FieldsSeq(parts) {
		if !strings.Contains(strings.ToLower(got), strings.ToLower(part)) {
			return false
		}
	}
	return strings.HasPrefix(got, errorMark+kind+" ")
}

// TryAgain reports whether a reply is that refusal.
func TryAgain(reply string) bool { return Matches(reply, errorMark+"TRYAGAIN") }

// Insist repeats a command while it gets TRYAGAIN, and requires that it then succeeds.
func (c *Conn) Insist(format string, args ...any) string {
	c.t.Helper()
	var reply string
	testenv.Eventually(c.t, fmt.Sprintf(format, args...)+" to be served", func() bool {
		reply = c.Say(format, args...)
		return !TryAgain(reply)
	})
	if strings.HasPrefix(reply, errorMark) {
		c.t.Fatalf("%s: %s", fmt.Sprintf(format, args...), reply)
	}
	return reply
}

// Int runs a command that must yield a number.
func (c *Conn) Int(format string, args ...any) int64 {
	c.t.Helper()
	return c.Number(c.Say(format, args...))
}

// Number parses a reply that must be a number.
func (c *Conn) Number(reply string) int64 {
	c.t.Helper()
	n, err := strconv.ParseInt(reply, 10, 64)
	if err != nil {
		c.t.Fatalf("got %s, want a number", reply)
	}
	return n
}

// Field runs a command that yields a map, and returns one of its values.
func (c *Conn) Field(name, format string, args ...any) string {
	c.t.Helper()
	command := fmt.Sprintf(format, args...)
	value, ok := testenv.Fields(c.t, c.Client(), words(command)...)[name]
	if !ok {
		c.t.Fatalf("%s has no %s", command, name)
	}
	return value
}

func (c *Conn) text(cmd *redis.Cmd) string {
	c.t.Helper()
	reply, err := cmd.Result()
	if err == nil || errors.Is(err, redis.Nil) {
		return strings.ReplaceAll(fmt.Sprint(reply), "<nil>", "(nil)")
	}
	if _, refused := errors.AsType[redis.Error](err); !refused {
		c.t.Fatalf("%v: %v", cmd.Args(), err)
	}
	return errorMark + err.Error()
}

func words(command string) []any {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	return args
}
