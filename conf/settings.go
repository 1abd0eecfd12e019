// Package conf merges and checks the settings: a flag beats the environment, which beats the file.
package conf

import (
	"time"

	"github.com/alecthomas/kong"

	"idmint/backends"
)

// Settings is embedded in each subcommand that acts as a node. It is complete and valid once kong has parsed it.
type Settings struct {
	Config string `env:"IDMINT_CONFIG" placeholder:"FILE" help:"TOML file with any of these settings, users and sequence rules."`

	Listen         string        `group:"Serving" env:"IDMINT_LISTEN" default:"127.0.0.1:6389" help:"Address for Redis clients."`
	Unix           string        `group:"Serving" env:"IDMINT_UNIX" placeholder:"PATH" help:"Also serve Redis clients on this Unix socket."`
	HTTP           string        `group:"Serving" env:"IDMINT_HTTP" default:"127.0.0.1:6390" help:"Address of the status page, /metrics, /healthz and /readyz. Empty turns them off."`
	MaxConnections int           `group:"Serving" env:"IDMINT_MAX_CONNECTIONS" default:"10000" help:"Most clients at one time."`
	DrainDelay     time.Duration `group:"Serving" env:"IDMINT_DRAIN_DELAY" default:"0s" help:"How long after SIGTERM to report unready but still serve, so that a load balancer can move away."`

	DataDir         string `group:"Store" env:"IDMINT_DATA_DIR" placeholder:"DIR" help:"Directory of the embedded store or, with --mysql, of its local mirror. Default: idmint in the user's state directory, such as ~/.local/state."`
	MySQL           Secret `group:"Store" env:"IDMINT_MYSQL" name:"mysql" placeholder:"DSN" help:"Share a MySQL or MariaDB database with other nodes: user:password@tcp(host:3306)/database. Default: the embedded store."`
	ExpectStore     string `group:"Store" env:"IDMINT_EXPECT_STORE" placeholder:"ID" help:"Refuse any store but the one with this ID, as 'idmint check' prints it. For nodes without a lasting disk."`
	MirrorMySQL     Secret `group:"Store" env:"IDMINT_MIRROR_MYSQL" name:"mirror-mysql" placeholder:"DSN" help:"Copy the marks to a second database, from which a lost store can be rebuilt."`
	AllowLossyStore bool   `group:"Store" env:"IDMINT_ALLOW_LOSSY_STORE" help:"Accept a MySQL whose innodb_flush_log_at_trx_commit is not 1. Its crash can then repeat IDs."`

	Password Secret `group:"Access" env:"IDMINT_PASSWORD" placeholder:"TEXT" help:"Password for clients, the status page and /metrics. Other users of the machine can see a flag, so prefer the variable or the file."`
	NoAuth   bool   `group:"Access" env:"IDMINT_NO_AUTH" help:"Allow listening beyond loopback without a password."`
	TLSCert  string `group:"Access" env:"IDMINT_TLS_CERT" name:"tls-cert" placeholder:"FILE" help:"PEM certificate; makes --listen speak TLS."`
	TLSKey   string `group:"Access" env:"IDMINT_TLS_KEY" name:"tls-key" placeholder:"FILE" help:"PEM private key of --tls-cert."`
	TLSCA    string `group:"Access" env:"IDMINT_TLS_CA" name:"tls-ca" placeholder:"FILE" help:"Require client certificates signed by this PEM authority."`

	AutoCreate   bool          `group:"IDs" env:"IDMINT_AUTO_CREATE" default:"true" negatable:"" help:"Let INCR start an unknown key at 1. On by default."`
	Horizon      time.Duration `group:"IDs" env:"IDMINT_HORIZON" default:"10m" help:"How much recent demand to hold in reserve against an outage of the store."`
	MaxKeys      int           `group:"IDs" env:"IDMINT_MAX_KEYS" default:"1000000" help:"Most keys held in memory; idle ones are evicted."`
	Workers      WorkerRange   `group:"IDs" env:"IDMINT_WORKERS" default:"all" help:"Worker IDs that the default snowflake generator may take, such as 32-63."`
	PublishRedis Secret        `group:"IDs" env:"IDMINT_PUBLISH_REDIS" placeholder:"URL" help:"The Redis that coupon batches marked TO REDIS go to: redis://host:6379."`

	LaneShare LaneShare `group:"Lanes" env:"IDMINT_LANE" name:"lane" default:"0/1" help:"This store's share of the IDs, so that separate stores never overlap: 1/5 is lane 1 of lanes 0 to 4. Fixed when the store is made."`
	LaneBlock int64     `group:"Lanes" env:"IDMINT_LANE_BLOCK" default:"10000" help:"How many consecutive IDs a lane owns before the next lane's turn."`
	LanePeers []Secret  `group:"Lanes" env:"IDMINT_LANE_PEERS" placeholder:"URL" help:"Nodes of the other lanes, to keep level with: redis://host:6389."`

	Logging Logging `group:"Logs" embed:""`

	Users     []User         `kong:"-"`
	Sequences []SequenceRule `kong:"-"`
}

// Logging says what is logged and how.
type Logging struct {
	LogLevel  string `env:"IDMINT_LOG_LEVEL" default:"info" help:"One of debug, info, warn and error."`
	LogFormat string `env:"IDMINT_LOG_FORMAT" default:"text" help:"Either text or json. Logs go to standard error."`
}

// User is one [[users]] table.
type User struct {
	Name     string   `toml:"name"`
	Password Secret   `toml:"password"`
	Role     string   `toml:"role"`
	Prefixes []string `toml:"prefixes"` // empty for every key
}

// SequenceRule is one [[sequences]] table.
type SequenceRule struct {
	Match        string `toml:"match"`
	Strict       bool   `toml:"strict"`
	Step         int64  `toml:"step"` // zero for the default
	IgnoreExpire bool   `toml:"ignore_expire"`
}

// Lane returns the lane that --lane and --lane-block describe.
func (s *Settings) Lane() backends.Lane {
	return backends.Lane{Index: s.LaneShare.Index, Count: s.LaneShare.Count, Block: s.LaneBlock}
}

// AfterApply is kong's hook for when the flags and the environment are in place.
// It adds the file, checks the whole and passes the log settings up to the root command.
func (s *Settings) AfterApply(command *kong.Context, logging *Logging) error {
	flags := newFlagSet(command)
	if s.Config != "" {
		if err := s.readFile(flags); err != nil {
			return err
		}
	}
	if err := flags.refuseEmpty("config", "data-dir", "mysql", "mirror-mysql", "expect-store", "password"); err != nil {
		return err
	}
	if err := s.resolvePaths(flags); err != nil {
		return err
	}
	*logging = s.Logging
	return s.check()
}
