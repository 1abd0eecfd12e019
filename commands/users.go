package commands

import "idmint/backends"

// Role says what a user may do. Each role includes those below it.
type Role string

// The roles, falling. They are spelled as in the config file.
const (
	Admin  Role = "admin" // defines, moves and voids
	Issue  Role = "issue" // draws, claims and redeems
	Read   Role = "read"  // changes nothing
	Anyone Role = "none"  // of a command: allowed before AUTH
)

func (r Role) includes(needed Role) bool {
	switch needed {
	case Anyone:
		return true
	case Read:
		return r == Read || r == Issue || r == Admin
	case Issue:
		return r == Issue || r == Admin
	default:
		return r == Admin
	}
}

// DefaultUser is the user of an AUTH that gives only a password.
const DefaultUser = "default"

// User is someone who may connect.
type User struct {
	Name, Password string
	Role           Role
	Prefixes       []string // of the keys that the user may touch; none means all
}

var errKeyDenied = backends.Refusal("NOPERM", "this user has no permissions to access one of the keys used as arguments")

func (u *User) mayUse(key []byte) bool {
	for _, prefix := range u.Prefixes {
		if len(key) >= len(prefix) && string(key[:len(prefix)]) == prefix {
			return true
		}
	}
	return len(u.Prefixes) == 0
}

func (u *User) permit(key string) error {
	if !u.mayUse([]byte(key)) {
		return errKeyDenied
	}
	return nil
}
