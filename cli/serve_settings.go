package cli

import (
	"go.uber.org/zap"

	"idmint/backends/mirror"
	"idmint/backends/node"
	"idmint/backends/snowflake"
	"idmint/backends/store"
	"idmint/commands"
	"idmint/conf"
	"idmint/glob"
)

func storeOptions(settings *conf.Settings, log *zap.Logger) mirror.Options {
	return mirror.Options{
		DataDir: settings.DataDir, MySQL: string(settings.MySQL), MirrorMySQL: string(settings.MirrorMySQL),
		ExpectID: settings.ExpectStore, Lane: settings.Lane(), Store: store.Options{AllowLossy: settings.AllowLossyStore}, Log: log,
	}
}

// snowflakeOptions leaves the store to the caller.
func snowflakeOptions(settings *conf.Settings, clock *node.Clock, log *zap.Logger) snowflake.Options {
	options := snowflake.Options{Clock: clock, Log: log, Lane: settings.Lane(), Horizon: settings.Horizon}
	if !settings.Workers.All() {
		options.Workers = &settings.Workers.Range
	}
	return options
}

// ruleFor returns the first rule that matches the key, or one that changes nothing.
func ruleFor(settings *conf.Settings, key string) conf.SequenceRule {
	for _, rule := range settings.Sequences {
		if glob.Match(rule.Match, key) {
			return rule
		}
	}
	return conf.SequenceRule{}
}

func users(settings *conf.Settings) (users []commands.User) {
	if settings.Password != "" {
		users = append(users, commands.User{Name: commands.DefaultUser, Password: string(settings.Password), Role: commands.Admin})
	}
	for _, user := range settings.Users {
		users = append(users, commands.User{Name: user.Name, Password: string(user.Password), Role: commands.Role(user.Role), Prefixes: user.Prefixes})
	}
	return users
}
