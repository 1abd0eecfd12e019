package commands

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

var errNoCaching = errors.New("client-side caching is not supported: an ID or a code must never be read from a cache")

// label is what CLIENT LIST shows of a session.
type label struct{ name, user, library, libraryVersion string }

func (t *Table) clientCommands() []Command {
	return []Command{{
		Name: "CLIENT", Group: ConnectionGroup, Summary: "Describes and names connections.",
		Subcommands: []Command{
			{Name: "ID", Arity: 2, Role: Read, Run: clientID, Summary: "Returns the connection's number.", Reply: "An integer."},
			{Name: "GETNAME", Arity: 2, Role: Read, Run: clientName, Summary: "Returns the connection's name.", Reply: "A bulk string, or nil."},
			{Name: "SETNAME", Syntax: "name", Arity: 3, Role: Read, Run: setClientName, Summary: "Names the connection.", Reply: "OK."},
			{
				Name: "SETINFO", Syntax: "LIB-NAME|LIB-VER value", Arity: 4, Role: Read, Run: setClientInfo,
				Summary: "Records the client's library.", Reply: "OK.",
			},
			{Name: "INFO", Arity: 2, Role: Read, Run: t.clientInfo, Summary: "Describes this connection.", Reply: "A line of `name=value` pairs."},
			{Name: "LIST", Arity: 2, Role: Admin, Run: t.clientList, Summary: "Describes every connection.", Reply: "One such line each."},
			{
				Name: "TRACKING", Syntax: "ON OPTIN | OFF", Arity: -3, Role: Read, Run: clientTracking,
				Summary: "Accepts the modes in which nothing is cached unasked.", Reply: "OK.",
			},
			{
				Name: "CACHING", Syntax: "YES|NO", Arity: 3, Role: Read, Run: refuseCaching,
				Summary: "Is always refused, so that no reply is cached.", Reply: "An error. A MULTI that comes next is aborted too.",
			},
		},
	}}
}

func (s *session) relabel(change func(*label)) {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	change(&s.label)
}

func (s *session) rename(name []byte) error {
	if err := checkLabel(name, "Client names"); err != nil {
		return err
	}
	s.relabel(func(l *label) { l.name = string(name) })
	return nil
}

// checkLabel refuses what could forge a field or a line of CLIENT LIST.
func checkLabel(value []byte, what string) error {
	if slices.ContainsFunc(value, func(b byte) bool { return b < '!' || b > '~' }) {
		return fmt.Errorf("%s cannot contain spaces, newlines or special characters.", what) //nolint:staticcheck,revive // Redis's text
	}
	return checkLength(value, "name")
}

func clientID(c *Call) error {
	c.Int(c.session.link.Peer().ID)
	return nil
}

func clientName(c *Call) error {
	c.textOrNil(c.session.label.name)
	return nil
}

func setClientName(c *Call) error {
	if err := c.session.rename(c.Args[2]); err != nil {
		return err
	}
	return replyOK(c)
}

func setClientInfo(c *Call) error {
	field := &c.session.label.library
	if c.Is(2, "LIB-VER") {
		field = &c.session.label.libraryVersion
	} else if !c.Is(2, "LIB-NAME") {
		return fmt.Errorf("Unrecognized option '%s'", clip(c.Args[2], echoBytes)) //nolint:staticcheck // Redis's text
	}
	if err := checkLabel(c.Args[3], strings.ToLower(c.Text(2))); err != nil {
		return err
	}
	c.session.relabel(func(*label) { *field = c.Text(3) })
	return replyOK(c)
}

func clientTracking(c *Call) error {
	if len(c.Args) == 3 && c.Is(2, "OFF") || len(c.Args) == 4 && c.Is(2, "ON") && c.Is(3, "OPTIN") {
		return replyOK(c)
	}
	return errNoCaching
}

// refuseCaching also dooms a MULTI that comes next: rueidis ignores the error, and would cache what EXEC returns.
func refuseCaching(c *Call) error {
	c.session.doomedStep = c.session.step + 1
	return errNoCaching
}

func (t *Table) clientInfo(c *Call) error {
	c.verbatim(t.describe([]*session{c.session}))
	return nil
}

func (t *Table) clientList(c *Call) error {
	t.mu.Lock()
	sessions := slices.Collect(maps.Keys(t.sessions))
	t.mu.Unlock()
	slices.SortFunc(sessions, func(a, b *session) int { return cmp.Compare(a.opened.UnixNano(), b.opened.UnixNano()) })
	c.verbatim(t.describe(sessions))
	return nil
}

func (t *Table) describe(sessions []*session) string {
	var lines strings.Builder
	for _, s := range sessions {
		t.mu.Lock()
		l := s.label
		t.mu.Unlock()
		peer := s.link.Peer()
		fmt.Fprintf(&lines, "id=%d addr=%s laddr=%s name=%s age=%d db=0 user=%s lib-name=%s lib-ver=%s\n",
			peer.ID, peer.Remote, peer.Local, l.name, time.Since(s.opened)/time.Second, l.user, l.library, l.libraryVersion)
	}
	return lines.String()
}
