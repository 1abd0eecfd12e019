package testenv

import (
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Redis is a real Redis server.
type Redis struct {
	*Process
	Addr string
	t    testing.TB
}

// StartRedis starts the installed redis-server without persistence; args override that.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	return StartRedisFrom(t, Program(t, "redis-server"), args...)
}

// StartRedisFrom is StartRedis with another build of Redis, or with Valkey.
func StartRedisFrom(t testing.TB, program string, args ...string) *Redis {
	t.Helper()
	addr := FreeAddr(t)
	base := []string{"--bind", "127.0.0.1", "--port", Port(addr), "--dir", tempDir(t), "--save", ""}
	p := Start(t, exec.Command(program, append(base, args...)...))
	p.WaitUntil(t, func() bool { return Listening(addr) })
	return &Redis{Process: p, Addr: addr, t: t}
}

// Client returns a new client that never retries. It is closed when the test ends.
func (r *Redis) Client() *redis.Client { return newClient(r.t, r.Addr, "") }

func newClient(t testing.TB, addr, password string) *redis.Client {
	t.Helper()
	client := redis.NewClient(&redis.Options{
		Addr: addr, Password: password,
		MaxRetries: -1, DialerRetries: 1, ReadTimeout: patience, WriteTimeout: patience,
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}
