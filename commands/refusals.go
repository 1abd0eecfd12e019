package commands

import (
	"fmt"
	"strings"
)

const expiryReason = "a counter that expired would start again and repeat IDs; use a sequence with a dated FORMAT, " +
	"or set ignore_expire for keys that have the date in their name"

// refusalReasons lists the Redis commands that people will try, with why not and what instead.
var refusalReasons = []struct{ names, reason string }{
	{"SETEX PSETEX GETEX", "a counter that expired would start again and repeat IDs; use SET and GET"},
	{"DEL UNLINK GETDEL", "a deleted key would start again and repeat IDs; SEQ.DROP hides a sequence, and COUPON.VOID withdraws codes"},
	{"FLUSHALL FLUSHDB", "every sequence would start again and repeat IDs; for a fresh start, use a new data directory or database"},
	{"DECR DECRBY", "a counter that went down would repeat IDs; leave the gap, or use SEQ.TAKE, whose retries leave none"},
	{"GETSET MSET MSETNX APPEND SETRANGE INCRBYFLOAT", "overwriting a counter could repeat IDs; use SET, which only moves it forward, or INCRBY"},
	{"RENAME RENAMENX COPY MOVE RESTORE SWAPDB", "a counter under another name would repeat IDs; use SEQ.CREATE with a START above the old key's mark"},
	{"WATCH", "MULTI is not isolated from other clients; INCR, SEQ.TAKE and COUPON.TAKE are atomic by themselves"},
	{"SMEMBERS SRANDMEMBER SSCAN", "it would show codes without issuing them; use SPOP, or as an admin COUPON.SCAN"},
	{"SREM SMOVE", "a code stays in its pool for ever, so that it is never issued twice; use COUPON.VOID CODE"},
	{
		"SMISMEMBER SDIFF SDIFFSTORE SINTER SINTERCARD SINTERSTORE SUNION SUNIONSTORE",
		"a pool is not a general set; it takes SADD, SPOP, SCARD and SISMEMBER",
	},
	{"CLUSTER READONLY READWRITE ASKING", "this instance has cluster support disabled; connect to any node as to a single Redis"},
	{"SENTINEL REPLICAOF SLAVEOF", "nodes share a store instead of replicating; connect to any node as to a single Redis"},
	{"SUBSCRIBE PSUBSCRIBE SSUBSCRIBE PUBLISH EVAL EVALSHA SCRIPT", "idmint has neither channels nor scripts; send the commands themselves, in a pipeline"},
}

func refusedCommands(ignoreExpire func(key string) bool) []Command {
	var commands []Command
	for name := range strings.FieldsSeq("EXPIRE PEXPIRE EXPIREAT PEXPIREAT") {
		commands = append(commands, expiryCommand(name, ignoreExpire))
	}
	for _, refused := range refusalReasons {
		for name := range strings.FieldsSeq(refused.names) {
			commands = append(commands, refusedCommand(name, refused.reason))
		}
	}
	return commands
}

func refusedCommand(name, reason string) Command {
	err := fmt.Errorf("%s is refused: %s", name, reason)
	return Command{Name: name, Group: refusedGroup, Summary: reason, Arity: -1, Role: Read, Run: func(*Call) error { return err }}
}

// expiryCommand is refused, except that it pretends to work on the keys that ignore it.
func expiryCommand(name string, ignore func(key string) bool) Command {
	command := refusedCommand(name, expiryReason)
	refuse := command.Run
	command.Arity, command.Keys = -3, FirstKey
	command.Run = func(c *Call) error {
		if ignore == nil || !ignore(c.Text(1)) {
			return refuse(c)
		}
		_, err := c.Integer(2)
		c.Int(1)
		return err
	}
	return command
}
