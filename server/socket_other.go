//go:build !linux

package server

import "net"

// directSocket has no short cuts here: reads go through net.Conn, and writes through the backlog.
type directSocket struct{}

func newDirectSocket(net.Conn) (*directSocket, error) { return &directSocket{}, nil }

func (*directSocket) tryWrite([]byte) int { return 0 }

func (*directSocket) pump(c *conn) error { return c.pump() }

func (*directSocket) unacknowledged() int { return 0 }
