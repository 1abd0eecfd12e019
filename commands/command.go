// Package commands turns requests into calls on the schemes, and their results into replies.
//
// A family is a function that returns its Commands and does not yet touch its backend.
// The Table made of the families drives dispatch, access, COMMAND and docs/commands.md.
package commands

import "idmint/server"

// Group is the section of the manual that a command belongs to.
type Group string

// The groups, in the manual's order.
const (
	SequenceGroup   Group = "Sequences"
	TimeGroup       Group = "Time-based and random IDs"
	CouponGroup     Group = "Coupons"
	KeyGroup        Group = "Keys"
	ConnectionGroup Group = "Connection"
	ServerGroup     Group = "Server"
	refusedGroup    Group = "Refused commands"
)

// KeyArgs says which arguments name a sequence or a pool. Before a handler runs,
// those are checked against the length limit and the user's prefixes.
type KeyArgs uint8

// The places where keys stand.
const (
	NoKeys   KeyArgs = iota // a handler that learns a key later checks it with Call.Permit
	FirstKey                // Args[1]
	AllKeys                 // Args[1:]
)

// Command is one row of the table. It has a Run, a Stretch or Subcommands.
// Arity, role and keys are checked before any of its functions is called.
type Command struct {
	Name    string // in upper case; a subcommand's is its own word only
	Group   Group  // a subcommand takes its parent's
	Syntax  string // what follows the name, such as "key [START n] [STRICT|SEGMENT] [code ...]"
	Summary string // one plain sentence, which redis-cli shows
	Reply   string // the reply and any detail, in Markdown, for the manual
	Arity   int    // how many Args, counting the name (and a subcommand's); -n means at least n
	Role    Role   // the least role that may call it
	Keys    KeyArgs

	// Run answers the call with one reply, or with Call.Repeat of them if the command Draws.
	// If it returns an error, what it wrote is dropped and each of those replies is the error.
	Run func(*Call) error

	// Draws has byte-identical commands that follow each other arrive as one call.
	Draws bool

	// Waits says that Run usually waits for the store, so earlier replies are sent first.
	// Leave it unset where Run nearly always answers from memory.
	Waits bool

	// Try, if set, comes before Run and must not wait; a subcommand has none.
	// It answers as Run would and
	// returns true, or changes nothing and returns false, and then Run is called.
	Try func(*Call) bool

	// Warm, if set, sees a pipeline that starts with this command before any of it is checked
	// or run. It may fill the processor's cache, and must have no other effect.
	Warm func([]server.Request)

	// Overlap, for a command that Waits, names what a call works on (see ByKey). Consecutive
	// calls with different names then Run at once on several goroutines and so share commits;
	// those with the same name keep their order. A command that Draws is overlapped only
	// without its optional arguments, because a count makes the reply large.
	Overlap func(args [][]byte) string

	// Stretch takes the place of Run and gets consecutive calls of this command, at least one
	// and at most maxStretch, in order and with Repeat 1. It gives each a reply or a Call.Fail.
	Stretch func([]*Call)

	// Subcommands are chosen by Args[1]. Their parent needs only a Name, a Group and a Summary.
	Subcommands []Command

	immediate bool // it is run, not queued, inside MULTI
}

// maxStretch bounds how many calls reach a Stretch at once.
const maxStretch = 2048

// ByKey is the Overlap of a command whose first argument is all that it works on.
func ByKey(args [][]byte) string { return string(args[1]) }
