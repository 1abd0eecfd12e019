package cli

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"idmint/conf"
	"idmint/takeover"
)

type importRedisCommand struct {
	From  conf.Secret `required:"" env:"IDMINT_FROM" placeholder:"URL" help:"The source, as redis://[user:password@]host:port[/db]."`
	Match string      `required:"" placeholder:"GLOB" help:"Which keys, such as 'id:*'."`
	takeoverFlags
}

func (c *importRedisCommand) Run(ctx context.Context, out io.Writer) error {
	options, err := parseRedisURL("--from", c.From)
	if err != nil {
		return err
	}
	source := redis.NewClient(options)
	defer source.Close()
	return c.takeOver(ctx, takeover.Redis{Client: source, Match: c.Match}, out)
}

// tableFlags name a table that an ID server leases from.
type tableFlags struct {
	From  []conf.Secret `required:"" sep:"none" env:"IDMINT_FROM" placeholder:"DSN" help:"The source, as user:password@tcp(host:port)/database. Repeat it for each database."`
	Table string        `placeholder:"NAME" help:"The table, if it was renamed."`
	Match string        `default:"*" placeholder:"GLOB" help:"Which keys (default: all)."`
	takeoverFlags
}

type importLeafCommand struct{ tableFlags }

func (c *importLeafCommand) Run(ctx context.Context, out io.Writer) error {
	return c.takeOverTables(ctx, takeover.Tables{Schema: takeover.Leaf}, out)
}

type importTinyidCommand struct {
	tableFlags
	AllDatabases bool `help:"The --from databases are all there are, though a key's delta leaves room for more."`
}

func (c *importTinyidCommand) Run(ctx context.Context, out io.Writer) error {
	return c.takeOverTables(ctx, takeover.Tables{Schema: takeover.TinyID, Complete: c.AllDatabases}, out)
}

func (f tableFlags) takeOverTables(ctx context.Context, source takeover.Tables, out io.Writer) error {
	source.Table, source.Match = cmp.Or(f.Table, source.Table), f.Match
	for i, dsn := range f.From {
		if slices.Contains(f.From[:i], dsn) {
			continue // it would wait for its own locks
		}
		db, err := openSourceDatabase(dsn)
		if err != nil {
			return err
		}
		defer db.Close()
		source.Databases = append(source.Databases, db)
	}
	return f.takeOver(ctx, source, out)
}

func openSourceDatabase(dsn conf.Secret) (*sql.DB, error) {
	config, err := mysql.ParseDSN(string(dsn))
	if err != nil || config.DBName == "" { // the driver's error may quote the password
		return nil, errors.New("--from is not a DSN with a database; write it as user:password@tcp(host:port)/database")
	}
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	config.ReadTimeout, config.WriteTimeout = clientTimeout, clientTimeout
	config.InterpolateParams = true // one round trip for each row, while the source waits for its locks
	config.Logger = &mysql.NopLogger{}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	// A max_id that outgrows its column must fail, not be clipped. And if this
	// process freezes, the server must soon free the rows that the source needs.
	config.Params["sql_mode"], config.Params["wait_timeout"] = "'STRICT_ALL_TABLES'", "10"
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	db := sql.OpenDB(connector)
	db.SetConnMaxIdleTime(5 * time.Second)
	return db, nil
}
