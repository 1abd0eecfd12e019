// Package cli is the command line, and the only place that wires the parts together.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/alecthomas/kong"
	"go.uber.org/zap"

	"idmint/conf"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

const description = `idmint hands out unique IDs and coupon codes to any Redis client.

Run it with no arguments, then try:

  redis-cli -p 6389 INCR orders
  redis-cli -p 6389 SNOWFLAKE.NEXT

"idmint serve --help" lists the server's settings.`

type root struct {
	Serve   serveCommand   `cmd:"" default:"withargs" help:"Run the server. This is the default."`
	Check   checkCommand   `cmd:"" help:"Validate the settings, reach the store and print its ID."`
	Coupons couponsCommand `cmd:"" help:"Generate, import and export coupon codes through a running server."`
	Import  importCommand  `cmd:"" help:"Take over the counters of Leaf, tinyid or Redis."`
	Store   storeCommand   `cmd:"" help:"Move the embedded store into MySQL, or rebuild a lost store."`
	Version versionCommand `cmd:"" help:"Print the version."`

	ShowVersion kong.VersionFlag `name:"version" help:"Print the version."`
}

// credentials finds the password in a DSN or URL that a usage error quotes.
var credentials = regexp.MustCompile(`:\S*@`)

// Main runs the subcommand that args name and returns the exit code.
func Main(args []string) int {
	logging := conf.Logging{LogLevel: "info", LogFormat: "text"}
	parser := kong.Must(&root{},
		kong.Name("idmint"), kong.Description(description), kong.Vars{"version": versionLine()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.BindTo(os.Stdout, (*io.Writer)(nil)),
		kong.Bind(&logging),
		kong.BindSingletonProvider(func() (*zap.Logger, error) { return newLogger(logging) }))
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "idmint: %s (see --help)\n", credentials.ReplaceAllString(err.Error(), ":***@"))
		return exitUsage
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "idmint:", err)
		return exitFailure
	}
	return 0
}
