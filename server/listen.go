package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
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

// LoadTLS reads the server's certificate and key. With a CA file, clients must show a certificate that it signed.
func LoadTLS(certFile, keyFile, caFile string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load the TLS certificate and key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(caFile) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, fmt.Errorf("load the TLS CA: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("load the TLS CA: %s holds no PEM certificate", caFile)
	}
	return config, nil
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
