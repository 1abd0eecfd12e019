package commands

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"idmint/glob"
	"idmint/server"
)

func (t *Table) serverCommands() []Command {
	return []Command{
		{
			Name: "INFO", Group: ServerGroup, Syntax: "[section ...]", Arity: -1, Role: Read, Run: t.info,
			Summary: "Describes the process, without asking the store.",
			Reply:   "Text with the sections `server`, `clients`, `memory`, `persistence`, `stats`, `replication`, `errorstats` and `cluster`.",
		},
		{
			Name: "TIME", Group: ServerGroup, Arity: 1, Role: Read, Run: tellTime,
			Summary: "Returns the machine's clock.", Reply: "Unix seconds and microseconds.",
		},
		{
			Name: "CONFIG", Group: ServerGroup, Summary: "Shows the few Redis settings that tools ask for.",
			Subcommands: []Command{{
				Name: "GET", Syntax: "pattern ...", Arity: -3, Role: Read, Run: t.configGet,
				Summary: "Returns the Redis settings that tools ask for, never idmint's own.", Reply: "A map.",
			}},
		},
	}
}

type infoSection struct {
	name  string
	lines []string
}

func (t *Table) infoSections() []infoSection {
	stats, line := t.settings.Stats(), fmt.Sprintf
	uptime := time.Since(t.started)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	var errorLines []string
	var errorCount int64
	errorsByKind := t.Errors()
	for _, kind := range slices.Sorted(maps.Keys(errorsByKind)) {
		errorLines = append(errorLines, line("errorstat_%s:count=%d", kind, errorsByKind[kind]))
		errorCount += errorsByKind[kind]
	}
	return []infoSection{
		{"Server", []string{
			"redis_version:" + redisVersion, "redis_mode:standalone", "server_name:idmint", "idmint_version:" + t.settings.Version,
			"os:" + runtime.GOOS, line("arch_bits:%d", strconv.IntSize), line("process_id:%d", os.Getpid()), "run_id:" + t.runID,
			line("uptime_in_seconds:%d", uptime/time.Second), line("uptime_in_days:%d", uptime/(24*time.Hour)),
		}},
		{"Clients", []string{line("connected_clients:%d", stats.Connections), line("maxclients:%d", stats.MaxConnections), "blocked_clients:0"}},
		{"Memory", []string{
			line("used_memory:%d", heap[0].Value.Uint64()), line("mem_clients_normal:%d", stats.BufferedBytes),
			"maxmemory:0", "maxmemory_policy:noeviction",
		}},
		{"Persistence", []string{"loading:0"}},
		{"Stats", []string{
			line("total_connections_received:%d", stats.Accepted), line("total_commands_processed:%d", stats.Commands),
			line("rejected_connections:%d", stats.Rejected), line("evicted_clients:%d", stats.Dropped), line("total_error_replies:%d", errorCount),
		}},
		{"Replication", []string{"role:master", "connected_slaves:0"}},
		{"Errorstats", errorLines},
		{"Cluster", []string{"cluster_enabled:0"}},
	}
}

func (t *Table) info(c *Call) error {
	asked := func(name string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return isKeyword(arg, name) })
	}
	all := len(c.Args) == 1 || asked("ALL") || asked("DEFAULT") || asked("EVERYTHING")
	var texts []string
	for _, section := range t.infoSections() {
		if all || asked(strings.ToUpper(section.name)) {
			texts = append(texts, strings.Join(append([]string{"# " + section.name}, section.lines...), "\r\n")+"\r\n")
		}
	}
	c.verbatim(strings.Join(texts, "\r\n"))
	return nil
}

func tellTime(c *Call) error {
	now := time.Now()
	c.Array(2)
	c.BulkInt(now.Unix())
	c.BulkInt(int64(now.Nanosecond()) / int64(time.Microsecond))
	return nil
}

// configGet answers from a fixed list, so no secret can ever be among the settings.
func (t *Table) configGet(c *Call) error {
	settings := map[string]string{
		"databases": "1", "save": "", "appendonly": "no", "timeout": "0", "maxmemory": "0", "maxmemory-policy": "noeviction",
		"maxclients": strconv.Itoa(t.settings.Stats().MaxConnections), "proto-max-bulk-len": strconv.Itoa(server.MaxCommandBytes),
	}
	names := slices.Sorted(maps.Keys(settings))
	var fields []Field
	for i := 2; i < len(c.Args); i++ {
		pattern, err := c.pattern(i)
		if err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			matches := glob.Match(strings.ToLower(pattern), name)
			if matches {
				fields = append(fields, TextField(name, settings[name]))
			}
			return matches
		})
	}
	c.Map(fields...)
	return nil
}
