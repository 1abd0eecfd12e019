package conf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

// check reports every mistake at once. Parsers' messages may quote a DSN or URL, so none is passed on.
func (s *Settings) check() error {
	_, tlsErr := s.TLS()
	return errors.Join(
		s.checkAddresses(),
		tlsErr,
		s.checkStores(),
		s.checkLane(),
		s.checkUsers(),
		s.checkSequences(),
		checkRedisURL("--publish-redis", s.PublishRedis),
		within("--horizon", s.Horizon, 100*time.Millisecond, 24*time.Hour),
		within("--drain-delay", s.DrainDelay, 0, time.Hour),
		within("--max-connections", s.MaxConnections, 1, math.MaxInt32),
		within("--max-keys", s.MaxKeys, 1, math.MaxInt32),
		oneOf("--log-level", s.Logging.LogLevel, "debug", "info", "warn", "error"),
		oneOf("--log-format", s.Logging.LogFormat, "text", "json"),
	)
}

func (s *Settings) checkAddresses() error {
	if err := s.checkAddress("--listen", s.Listen); err != nil || s.HTTP == "" {
		return err
	}
	return s.checkAddress("--http", s.HTTP)
}

func (s *Settings) checkAddress(flag, address string) error {
	host, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%s %q is not an address; write HOST:PORT, such as 127.0.0.1:6389", flag, address)
	}
	loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	if !loopback && s.Password == "" && len(s.Users) == 0 && !s.NoAuth {
		return fmt.Errorf("%s %s reaches beyond loopback and there is no password; "+
			"set --password (IDMINT_PASSWORD), or --no-auth on a network that you trust", flag, address)
	}
	return nil
}

func (s *Settings) checkStores() error {
	store, storeErr := databaseOf("--mysql", s.MySQL)
	mirror, mirrorErr := databaseOf("--mirror-mysql", s.MirrorMySQL)
	if store != "" && store == mirror {
		return errors.New("--mirror-mysql is the same database as --mysql; a mirror belongs on another server")
	}
	return errors.Join(storeErr, mirrorErr)
}

// databaseOf returns the address and database that a DSN names, if it is set.
func databaseOf(flag string, dsn Secret) (string, error) {
	if dsn == "" {
		return "", nil
	}
	config, err := mysql.ParseDSN(string(dsn))
	if err != nil || config.DBName == "" || strings.HasPrefix(string(dsn), "mysql://") {
		return "", fmt.Errorf("%s is not a DSN with a database; write user:password@tcp(host:3306)/database", flag)
	}
	return config.Addr + "/" + config.DBName, nil
}

func checkRedisURL(flag string, url Secret) (err error) {
	if url != "" {
		_, err = ParseRedisURL(flag, url)
	}
	return err
}

// ParseRedisURL hides the parser's message, which may quote a part of the password.
func ParseRedisURL(flag string, url Secret) (*redis.Options, error) {
	options, err := redis.ParseURL(string(url))
	if err != nil {
		return nil, fmt.Errorf("%s is not a Redis URL; write redis://host:port, or rediss:// for TLS, "+
			"with any password percent-encoded before the host", flag)
	}
	return options, nil
}

func (s *Settings) checkLane() error {
	const maxBlock = 1_000_000_000_000
	lane := s.Lane()
	problems := []error{within("--lane-block", lane.Block, 1, maxBlock)}
	if lane.Whole() && len(s.LanePeers) > 0 {
		problems = append(problems, errors.New("--lane-peers needs a lane, such as --lane 0/5"))
	}
	for i, peer := range s.LanePeers {
		problems = append(problems, checkRedisURL(fmt.Sprintf("entry %d of --lane-peers", i+1), peer))
	}
	if lane.FirstWorker(s.Workers.First) > s.Workers.Last {
		problems = append(problems, fmt.Errorf("--workers %d-%d holds no worker ID of lane %d/%d; widen it to %d IDs",
			s.Workers.First, s.Workers.Last, lane.Index, lane.Count, lane.Count))
	}
	return errors.Join(problems...)
}

func (s *Settings) checkUsers() error {
	taken := map[string]bool{"default": s.Password != ""}
	for i, user := range s.Users {
		where := fmt.Sprintf("[[users]] table %d", i+1)
		switch {
		case user.Name == "" || user.Password == "":
			return fmt.Errorf("%s needs a name and a password", where)
		case taken[user.Name]:
			return fmt.Errorf("%s: there is already a user %q (--password makes the user default)", where, user.Name)
		case user.Prefixes != nil && len(user.Prefixes) == 0, slices.Contains(user.Prefixes, ""):
			return fmt.Errorf("%s has an empty prefix or list of prefixes; leave the key out to allow every key", where)
		}
		if err := oneOf(where+": role", user.Role, "admin", "issue", "read"); err != nil {
			return err
		}
		taken[user.Name] = true
	}
	return nil
}

func (s *Settings) checkSequences() error {
	for i, rule := range s.Sequences {
		switch {
		case rule.Match == "":
			return fmt.Errorf(`[[sequences]] table %d needs a glob to match, such as match = "invoice:*"`, i+1)
		case rule.Step < 0:
			return fmt.Errorf("[[sequences]] table %d: step must be 1 or more", i+1)
		}
	}
	return nil
}

func within[T cmp.Ordered](name string, value, low, high T) error {
	if value < low || value > high {
		return fmt.Errorf("%s is %v; it must be from %v to %v", name, value, low, high)
	}
	return nil
}

func oneOf(name, value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fmt.Errorf("%s is %q; it must be one of %s", name, value, strings.Join(choices, ", "))
	}
	return nil
}
