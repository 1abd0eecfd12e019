package server

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// directSocket makes the system calls of the hot path itself. A command that is not pipelined
// costs little else, so it is worth making only two, and without telling the scheduler:
// the socket never blocks.
type directSocket struct {
	raw syscall.RawConn

	// The arguments and result of send, which is bound once so that a write does not allocate.
	send    func(fd uintptr) bool
	data    []byte
	written int

	// While pump has the descriptor, nothing can close it, so a write need not lock it again.
	pumping bool
	fd      uintptr
}

func newDirectSocket(socket net.Conn) (*directSocket, error) {
	raw, err := socket.(syscall.Conn).SyscallConn()
	d := &directSocket{raw: raw}
	d.send = func(fd uintptr) bool {
		d.written, _ = transfer(unix.SYS_SENDTO, fd, d.data, unix.MSG_NOSIGNAL)
		return true
	}
	return d, err
}

// tryWrite returns how much of p the kernel took at once. An error is left for the backlog's write to find.
func (d *directSocket) tryWrite(p []byte) int {
	d.data, d.written = p, 0
	if d.pumping {
		d.send(d.fd)
	} else {
		_ = d.raw.Write(d.send)
	}
	d.data = nil
	return d.written
}

// pump feeds the connection until an error or the read deadline.
//
// A read that does not fill its buffer has emptied the socket, so pump waits at once where
// net.Conn would read again to be told so. An end of stream that came together with those
// bytes raises no new event; it is found after the deadline, which the caller must have set.
func (d *directSocket) pump(c *conn) (err error) {
	monitor.addUsers(1)
	defer monitor.addUsers(-1)
	defer func() { d.pumping = false }()
	waitErr := d.raw.Read(func(fd uintptr) (done bool) {
		d.pumping, d.fd = true, fd
		for {
			space := c.reader.space()
			n, errno := transfer(unix.SYS_RECVFROM, fd, space, 0)
			switch {
			case errno == unix.EAGAIN:
				return false
			case errno != 0:
				err = errno
			case n == 0:
				err = io.EOF
			default:
				err = c.received(n)
			}
			if err != nil || n < len(space) {
				return err != nil
			}
		}
	})
	if err != nil {
		return err
	}
	return waitErr
}

// unacknowledged returns how much the kernel has yet to get across to the client.
func (d *directSocket) unacknowledged() (bytes int) {
	_ = d.raw.Control(func(fd uintptr) { bytes, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) })
	return bytes
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0) //nolint:gosec // p outlives the call
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
