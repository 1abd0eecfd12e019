package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"idmint/conf"
	"idmint/takeover"
)

// serverFlags say how a subcommand reaches a running server.
type serverFlags struct {
	Server   conf.Secret `default:"redis://127.0.0.1:6389" env:"IDMINT_SERVER" help:"The running idmint, as a redis://, rediss:// or unix:// URL."`
	Password conf.Secret `env:"IDMINT_PASSWORD" help:"Its password, if the URL has none."`
	TLSCA    string      `name:"tls-ca" type:"existingfile" placeholder:"FILE" help:"Trust this CA for a rediss:// server."`
	TLSCert  string      `name:"tls-cert" type:"existingfile" placeholder:"FILE" and:"certificate" help:"Client certificate."`
	TLSKey   string      `name:"tls-key" type:"existingfile" placeholder:"FILE" and:"certificate" help:"Its private key."`
}

// client talks to a running server. Its own methods send a command again after TRYAGAIN
// or a lost reply, for about a minute, so they are only for commands that are safe to repeat.
type client struct {
	*redis.Client
	once *redis.Client // never repeats
}

const (
	clientRetries    = 60
	clientMaxBackoff = 2 * time.Second
	clientTimeout    = 40 * time.Second // longer than the server's longest transaction
)

// connect fails at once if the server is away or refuses the password.
func (f serverFlags) connect(ctx context.Context) (*client, error) {
	options, err := parseRedisURL("--server", f.Server)
	if err != nil {
		return nil, err
	}
	if options.Password == "" {
		options.Password = string(f.Password)
	}
	if err := f.secure(options.TLSConfig); err != nil {
		return nil, err
	}
	once := *options
	once.MaxRetries = -1
	options.MaxRetries, options.MaxRetryBackoff = clientRetries, clientMaxBackoff
	options.PoolSize = takeover.Connections
	c := &client{redis.NewClient(options), redis.NewClient(&once)}
	if err := c.once.Ping(ctx).Err(); err != nil {
		c.close()
		return nil, fmt.Errorf("cannot use the idmint at %s: %w; check that it runs, and --server and --password", options.Addr, err)
	}
	return c, nil
}

func (c *client) close() { _, _ = c.Close(), c.once.Close() }

// secure adds the certificate flags to config, which is nil for a URL without TLS.
func (f serverFlags) secure(config *tls.Config) error {
	if config == nil && f.TLSCA+f.TLSCert != "" {
		return errors.New("--tls-ca and --tls-cert need a --server that starts with rediss://")
	}
	if f.TLSCA != "" {
		authorities, err := conf.LoadAuthorities(f.TLSCA)
		if err != nil {
			return err
		}
		config.RootCAs = authorities
	}
	if f.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return nil
}

func parseRedisURL(flag string, address conf.Secret) (*redis.Options, error) {
	options, err := conf.ParseRedisURL(flag, address)
	if err != nil {
		return nil, err
	}
	logging.Disable() // go-redis would print what it also returns
	options.DialerRetries, options.ContextTimeoutEnabled = 1, true
	options.ReadTimeout, options.WriteTimeout = clientTimeout, clientTimeout
	options.Protocol = 2 // maps come as flat arrays, whatever the URL asks for
	return options, nil
}
