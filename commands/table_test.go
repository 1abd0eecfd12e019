package commands

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"idmint/server"
	"idmint/server/resptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serveTable returns the address of a server with these families.
func serveTable(t testing.TB, settings Settings, families ...[]Command) string {
	t.Helper()
	s, err := server.Listen(server.Options{Address: "127.0.0.1:0", Log: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	settings.Stats = s.Stats
	s.Start(NewTable(settings, families...))
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return s.Addr().String()
}

func dialTable(t testing.TB, commands ...Command) *resptest.Client {
	t.Helper()
	return resptest.Dial(t, serveTable(t, Settings{}, commands))
}

// recorder is a link that keeps what is flushed.
type recorder struct{ flushed []byte }

func (r *recorder) Peer() server.Peer { return server.Peer{} }

func (r *recorder) Flush(out []byte) ([]byte, error) {
	r.flushed = append(r.flushed, out...)
	return out[:0], nil
}

// answerLines serves the lines as the requests of one read, and returns all the replies.
func answerLines(table *Table, lines ...string) string {
	var requests []server.Request
	for i, line := range lines {
		if i > 0 && line == lines[i-1] {
			requests[len(requests)-1].Repeat++
			continue
		}
		request := server.Request{Repeat: 1}
		for word := range strings.FieldsSeq(line) {
			request.Args = append(request.Args, []byte(word))
		}
		requests = append(requests, request)
	}
	link := &recorder{}
	session := table.Open(context.Background(), link)
	defer session.Close()
	out, _ := session.Serve(requests, nil)
	return string(link.flushed) + string(out)
}

func TestEveryRowIsComplete(t *testing.T) {
	for _, r := range leafRows(wholeTable()) {
		switch {
		case r.Summary == "" || r.Group != refusedGroup && (r.Reply == "" || docGroups[r.Group] == ""):
			t.Errorf("%s is not documented", r.title())
		case r.flags() == nil || r.Arity == 0 || r.Name != strings.ToUpper(r.Name):
			t.Errorf("%s needs a role, an arity and an upper-case name", r.title())
		case (r.Run == nil) == (r.Stretch == nil) || r.Overlap != nil && !r.Waits:
			t.Errorf("%s needs either Run or Stretch, and Waits if it overlaps", r.title())
		case r.Keys != NoKeys && r.accepts(1):
			t.Errorf("%s may come without its key", r.title())
		case r.Keys == NoKeys && r.title() == r.Name && (strings.HasPrefix(r.Syntax, "key") || strings.HasPrefix(r.Syntax, "pool")):
			t.Errorf("the key of %s is not checked", r.title())
		}
	}
}

func TestOptions(t *testing.T) {
	table := NewTable(Settings{}, []Command{{Name: "X", Arity: -1, Run: func(c *Call) error {
		var low, high int64
		var name string
		var flag bool
		given, err := c.Parse(1, Options{"RANGE": IntOption(&low, &high), "NAME": TextOption(&name), "FLAG": FlagOption(&flag)})
		c.Int(high - low)
		c.Status(name)
		c.Bool(flag && given["NAME"])
		return err
	}}})
	for line, want := range map[string]string{
		"X flag Name RANGE range 2 9": ":7\r\n+RANGE\r\n:1\r\n",
		"X FLAG FLAG":                 "-ERR syntax error: FLAG is given twice\r\n",
		"X RANGE 1":                   "-ERR syntax error: RANGE lacks a value\r\n",
		"X RANGE 1 +2":                "-ERR RANGE: value is not an integer or out of range\r\n",
		"X nope":                      "-ERR syntax error: unknown option 'nope'; the options are FLAG, NAME, RANGE\r\n",
	} {
		if got := answerLines(table, line); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestUsersTextCannotForgeAReply(t *testing.T) {
	client := dialTable(t)
	if got := client.Do("x\r\n+OK", "\r\n:1"); got != "-ERR unknown command 'x  +OK', with args beginning with: '  :1' \r\n" {
		t.Errorf("got %q", got)
	}
	client.Check("PING", "+PONG")
}
