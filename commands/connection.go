package commands

import (
	"errors"
	"fmt"

	"idmint/backends"
)

// redisVersion is the release of Redis whose replies these follow. Clients pick features by it.
const redisVersion = "7.0.0"

var errQuit = errors.New("the client sent QUIT")

func connectionCommands() []Command {
	return []Command{
		{
			Name: "HELLO", Group: ConnectionGroup, Syntax: "[protover [AUTH username password] [SETNAME name]]", Arity: -1, Role: Anyone, Run: hello,
			Summary: "Chooses RESP2 or RESP3, and may authenticate.",
			Reply:   "A map: `server`, `version`, `proto`, `id`, `mode`, `role`, `modules`.",
		},
		{
			Name: "AUTH", Group: ConnectionGroup, Syntax: "[username] password", Arity: -2, Role: Anyone, Run: authenticate,
			Summary: "Authenticates the connection.", Reply: "OK, or `WRONGPASS`.",
		},
		{
			Name: "PING", Group: ConnectionGroup, Syntax: "[message]", Arity: -1, Role: Read, Run: ping,
			Summary: "Tests the connection, not the store.", Reply: "PONG, or the message.",
		},
		{
			Name: "ECHO", Group: ConnectionGroup, Syntax: "message", Arity: 2, Role: Read, Run: ping,
			Summary: "Returns the message.", Reply: "A bulk string.",
		},
		{
			Name: "SELECT", Group: ConnectionGroup, Syntax: "index", Arity: 2, Role: Read, Run: selectDatabase,
			Summary: "Accepts database 0, the only one.", Reply: "OK.",
		},
		{
			Name: "RESET", Group: ConnectionGroup, Arity: 1, Role: Anyone, Run: resetConnection, immediate: true,
			Summary: "Forgets the connection's user, name, protocol and queued commands.", Reply: "RESET.",
		},
		{
			Name: "QUIT", Group: ConnectionGroup, Arity: -1, Role: Anyone, Run: quit, immediate: true,
			Summary: "Closes the connection; later commands are not run.", Reply: "OK.",
		},
	}
}

func replyOK(c *Call) error {
	c.OK()
	return nil
}

func ping(c *Call) error {
	switch len(c.Args) {
	case 1:
		c.Status("PONG")
	case 2:
		c.Bulk(c.Args[1])
	default:
		return ErrArity("ping")
	}
	return nil
}

func selectDatabase(c *Call) error {
	index, err := c.Integer(1)
	if err != nil {
		return err
	}
	if index != 0 {
		return errors.New("DB index is out of range: there is only database 0; tell keys apart by a prefix")
	}
	return replyOK(c)
}

func resetConnection(c *Call) error {
	c.session.reset()
	c.Status("RESET")
	return nil
}

func quit(c *Call) error {
	c.session.ended = errQuit
	return replyOK(c)
}

func hello(c *Call) error {
	protocol, err := helloProtocol(c)
	if err != nil {
		return err
	}
	if err := helloOptions(c); err != nil {
		return err
	}
	c.session.resp3 = protocol == 3
	c.Map(
		TextField("server", "idmint"), TextField("version", redisVersion), IntField("proto", protocol),
		IntField("id", c.session.link.Peer().ID), TextField("mode", "standalone"), TextField("role", "master"),
		Field{"modules", func(c *Call) { c.Array(0) }},
	)
	return nil
}

func helloProtocol(c *Call) (int64, error) {
	if len(c.Args) == 1 {
		if c.session.resp3 {
			return 3, nil
		}
		return 2, nil
	}
	protocol, err := c.Integer(1)
	if err != nil {
		return 0, errors.New("Protocol version is not an integer or out of range") //nolint:staticcheck // Redis's text
	}
	if protocol != 2 && protocol != 3 {
		return 0, backends.Refusal("NOPROTO", "unsupported protocol version")
	}
	return protocol, nil
}

// helloOptions authenticates, and only then names the connection.
func helloOptions(c *Call) error {
	var credentials, name [][]byte
	for i := 2; i < len(c.Args); {
		switch values := c.Args[i+1:]; {
		case c.Is(i, "AUTH") && len(values) >= 2:
			credentials, i = values, i+3
		case c.Is(i, "SETNAME") && len(values) >= 1:
			name, i = values, i+2
		default:
			return fmt.Errorf("Syntax error in HELLO option '%s'", clip(c.Args[i], echoBytes)) //nolint:staticcheck // Redis's text
		}
	}
	if credentials != nil {
		if err := c.session.logIn(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if c.session.user == nil {
		return backends.Refusal("NOAUTH", "HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> "+
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	if name != nil {
		return c.session.rename(name[0])
	}
	return nil
}
