//go:build bench && linux

package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"idmint/testenv"
)

func transportProbes() []probe {
	const drawing = "INCR a; INCR b; GET a"
	via := func(name, how string, setup step) probe {
		p := many(name, 10_000, drawing, setup)
		p.load += " " + how
		return p
	}
	return []probe{
		via("resp2", "in RESP2", speaking(2)).alsoRedis(),
		via("resp3", "in RESP3", speaking(3)).alsoRedis(),
		via("tls", "over TLS", overTLS).alsoRedis(),
		via("unix", "over a Unix socket", overUnixSocket),
		many("auth", 2000, "AUTH secret", withPassword),
		{name: "connections-1", load: "INCR at depth 1 on one connection", size: 2000, unit: "each of n", withRedis: true, prepare: oneConnection},
		{name: "connections-5000", load: "10 INCRs at depth 1 on each of n connections", size: 500, unit: "connection", withRedis: true, prepare: manyConnections},
		{name: "connect", load: "connect, INCR, QUIT", size: 300, unit: "each of n", withRedis: true, prepare: reconnecting},
		{name: "pipe-sadd", load: "`redis-cli --pipe` of single SADDs", size: 5000, unit: "each of n", withRedis: true, setup: []step{withNewCodes}, prepare: piping},
		{name: "metrics", load: "GET /metrics", size: 5000, unit: "each, amid n keys", setup: []step{withKeys}, prepare: fetching("/metrics")},
		{name: "status", load: "GET /", size: 5000, unit: "each, amid n keys", setup: []step{withKeys}, prepare: fetching("/")},
	}
}

func speaking(protocol int) step {
	return func(x *trial) { x.reconnect(redis.Options{Addr: x.addr, Protocol: protocol}) }
}

func (x *trial) reconnect(options redis.Options) {
	x.client = connect(x.t, options)
	x.pipeline(x.expand("INCR a; INCR b", 1))
}

func withPassword(x *trial) {
	x.restart("--password", "secret")
	x.reconnect(redis.Options{Addr: x.addr, Password: "secret"})
}

func overUnixSocket(x *trial) {
	path := filepath.Join(x.t.TempDir(), "socket")
	x.restart("--unix", path)
	x.reconnect(redis.Options{Network: "unix", Addr: path})
}

// overTLS borrows httptest's certificate, which is valid for loopback.
func overTLS(x *trial) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(x.t, err)
	certFile := x.file("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	keyFile := x.file("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	if x.node != nil {
		x.restart("--tls-cert", certFile, "--tls-key", keyFile)
	} else {
		addr := testenv.FreeAddr(x.t)
		x.server = x.rig.redis("debian", "--tls-port", testenv.Port(addr),
			"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no")
		x.addr = addr
	}
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	x.reconnect(redis.Options{Addr: x.addr, TLSConfig: &tls.Config{RootCAs: roots}})
}

func (x *trial) file(name string, content []byte) string {
	path := filepath.Join(x.t.TempDir(), name)
	check(x.t, os.WriteFile(path, content, 0o600))
	return path
}

// playing returns work that sends so many INCRs at depth 1 over connections that are already open.
func (x *trial) playing(connections, commands int) func() {
	load := repeated("INCR id", 1, counterShape)
	load.connections, load.limit = connections, commands
	g := newGenerator(load, *wideLimit)
	x.t.Cleanup(g.close)
	check(x.t, g.dial(x.addr))
	x.call("INCR", "id")
	return func() {
		check(x.t, g.run())
		x.expect("replies", len(g.latencies), commands)
	}
}

func oneConnection(x *trial) (int, func())   { return x.n, x.playing(1, x.n) }
func manyConnections(x *trial) (int, func()) { return x.n, x.playing(x.n, 10*x.n) }

func reconnecting(x *trial) (int, func()) {
	return x.n, func() {
		for range x.n {
			conn, err := net.Dial("tcp", x.addr)
			check(x.t, err)
			_, err = io.WriteString(conn, "INCR id\r\nQUIT\r\n")
			check(x.t, err)
			replies, err := io.ReadAll(conn)
			check(x.t, err)
			check(x.t, conn.Close())
			x.expect("IDs", len(appendIDs(nil, replies)), 1)
		}
	}
}

func piping(x *trial) (int, func()) {
	var request []byte
	for _, code := range x.codes {
		request = appendCommand(request, "SADD", "pool", code)
	}
	cli := exec.CommandContext(x.ctx, testenv.Program(x.t, "redis-cli"), "-p", testenv.Port(x.addr), "--pipe")
	cli.Stdin = bytes.NewReader(request)
	return x.n, func() {
		testenv.Output(x.t, cli)
		x.expectStock()
	}
}

func (x *trial) expectStock() {
	stock, err := x.call("SCARD", "pool").Int()
	check(x.t, err)
	x.expect("codes in stock", stock, x.n)
}

func fetching(path string) func(*trial) (int, func()) {
	const requests = 10
	return func(x *trial) (int, func()) {
		return requests, func() {
			for range requests {
				x.fetch(x.t, path)
			}
		}
	}
}

func (s server) fetch(t *testing.T, path string) {
	response, err := http.Get("http://" + s.node.HTTPAddr + path)
	check(t, err)
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v", path, response.Status, err)
	}
}
