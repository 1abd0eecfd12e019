package conf

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
)

// source is where a setting's value came from.
type source int

const (
	fromDefault source = iota
	fromFile
	fromFlagOrEnvironment
)

// flagSet holds the selected subcommand's settings by flag name.
type flagSet map[string]*setting

type setting struct {
	*kong.Flag
	source source
}

func newFlagSet(command *kong.Context) flagSet {
	flags := flagSet{}
	for _, flag := range command.Flags() {
		if len(flag.Envs) == 0 {
			continue // an option of the subcommand, not a setting
		}
		flags[flag.Name] = &setting{Flag: flag}
		if _, set := os.LookupEnv(flag.Envs[0]); set {
			flags[flag.Name].source = fromFlagOrEnvironment
		}
	}
	for _, step := range command.Path {
		if step.Flag != nil && flags[step.Flag.Name] != nil {
			flags[step.Flag.Name].source = fromFlagOrEnvironment
		}
	}
	return flags
}

// refuseEmpty catches an unset shell variable before it selects another store or drops the password.
func (flags flagSet) refuseEmpty(names ...string) error {
	for _, name := range names {
		if flag := flags[name]; flag.source != fromDefault && flag.Target.IsZero() {
			return fmt.Errorf("--%s (%s) is set but empty; give it a value or leave it out", name, flag.Envs[0])
		}
	}
	return nil
}
