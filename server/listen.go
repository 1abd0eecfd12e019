package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// socketMode lets the owner and the owner's group use the Unix socket.
const socketMode = 0o660

type listener struct {
	net.Listener
	tls *tls.Config
}

func (s *Server) bind(options Options) error {
	if options.Address != "" {
		socket, err := new(net.ListenConfig).Listen(s.ctx, "tcp", options.Address)
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, listener{socket, options.TLS})
	}
	if options.UnixPath != "" {
		removeStaleSocket(s.ctx, options.UnixPath)
		socket, err := new(net.ListenConfig).Listen(s.ctx, "unix", options.UnixPath)
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, listener{socket, nil})
		return os.Chmod(options.UnixPath, socketMode)
	}
	if len(s.listeners) == 0 {
		return errors.New("there is neither an address nor a Unix socket to listen on")
	}
	return nil
}

// removeStaleSocket removes what a killed server left. Any other file stays, and the bind reports it.
func removeStaleSocket(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if live, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = live.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path)
	}
}
