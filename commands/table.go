package commands

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"idmint/backends"
	"idmint/server"
)

const (
	maxLargeDraws = 8    // being encoded at once; their replies are not yet in the server's budget
	maxHelpers    = 4096 // goroutines that overlap calls, across connections
	maxNameLength = 32   // of a command
)

// Settings is what the commands that every Redis has need to know.
type Settings struct {
	Users        []User // with none, every connection is an admin
	Keys         KeyStore
	IgnoreExpire func(key string) bool // whether EXPIRE on the key pretends to work; nil for never
	Stats        func() server.Stats
	Version      string
}

// Table is every command. It is the server's handler.
type Table struct {
	settings Settings
	rows     []*row // in the manual's order within a group
	byName   map[string]*row
	logins   []login
	runID    string
	started  time.Time

	largeDraws, helpers chan struct{} // semaphores

	mu       sync.Mutex
	sessions map[*session]struct{}
	errors   map[backends.Kind]int64
}

// row is a command in its place in the table.
type row struct {
	Command
	path   string // such as "client|setname"
	subs   []*row
	byName map[string]*row
}

// NewTable joins the families to the commands that clients expect of any Redis.
// It panics if two commands have one name.
func NewTable(settings Settings, families ...[]Command) *Table {
	var runID [20]byte
	_, _ = rand.Read(runID[:]) // it never fails
	t := &Table{
		settings: settings, logins: newLogins(settings.Users), runID: hex.EncodeToString(runID[:]), started: time.Now(),
		largeDraws: make(chan struct{}, maxLargeDraws), helpers: make(chan struct{}, maxHelpers),
		sessions: map[*session]struct{}{}, errors: map[backends.Kind]int64{},
	}
	t.rows, t.byName = newRows(nil, slices.Concat(
		slices.Concat(families...), keyspace{settings.Keys}.commands(), connectionCommands(), transactionCommands(),
		t.clientCommands(), t.serverCommands(), t.introspectionCommands(), refusedCommands(settings.IgnoreExpire),
	))
	return t
}

func newRows(parent *row, commands []Command) (rows []*row, byName map[string]*row) {
	byName = map[string]*row{}
	for _, command := range commands {
		r := &row{Command: command, path: strings.ToLower(command.Name)}
		if parent != nil {
			r.Group, r.path = parent.Group, parent.path+"|"+r.path
		}
		if byName[r.Name] != nil || len(r.Name) > maxNameLength {
			panic("the command " + r.path + " is defined twice, or its name is too long")
		}
		if len(r.Subcommands) > 0 {
			r.subs, r.byName = newRows(r, append(slices.Clone(r.Subcommands), r.help()))
			if r.Run == nil {
				r.Arity = -2
			}
		}
		rows, byName[r.Name] = append(rows, r), r
	}
	return rows, byName
}

// title is the command as people type it.
func (r *row) title() string { return strings.ToUpper(strings.ReplaceAll(r.path, "|", " ")) }

func (r *row) usage() string { return strings.TrimSpace(r.title() + " " + r.Syntax) }

func (r *row) accepts(args int) bool { return args == r.Arity || r.Arity < 0 && args >= -r.Arity }

func (r *row) keys(args [][]byte) [][]byte {
	switch r.Keys {
	case FirstKey:
		return args[1:2]
	case AllKeys:
		return args[1:]
	default:
		return nil
	}
}

func lookUp(byName map[string]*row, name []byte) *row {
	var folded [maxNameLength]byte
	if len(name) > len(folded) {
		return nil
	}
	for i, b := range name {
		folded[i] = upper(b)
	}
	return byName[string(folded[:len(name)])]
}

// echoBytes is how much of a client's input an error repeats.
const echoBytes = 128

func clip(arg []byte, bytes int) []byte { return arg[:min(len(arg), bytes)] }

func errUnknownCommand(args [][]byte) error {
	var listed []byte
	for _, arg := range args[1:] {
		if len(listed) >= echoBytes {
			break
		}
		listed = fmt.Appendf(listed, "'%s' ", clip(arg, echoBytes-len(listed)))
	}
	return fmt.Errorf("unknown command '%s', with args beginning with: %s", clip(args[0], echoBytes), listed)
}

// ErrArity refuses the number of arguments, in Redis's words. The name is in lower case.
func ErrArity(name string) error {
	return fmt.Errorf("wrong number of arguments for '%s' command", name)
}

func (t *Table) countErrors(kind backends.Kind, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.errors[kind] += int64(count)
}

// Errors returns how many error replies of each kind have been given.
func (t *Table) Errors() map[backends.Kind]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.errors)
}
