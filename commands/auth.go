package commands

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"

	"idmint/backends"
)

var (
	openUser = &User{Name: DefaultUser, Role: Admin}

	errWrongPassword = backends.Refusal("WRONGPASS", "invalid username-password pair or user is disabled.")
	//nolint:staticcheck // Redis's text
	errNoPassword = errors.New("AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
)

// login holds digests, whose comparison takes the same time whatever the lengths were.
type login struct {
	name, password [sha256.Size]byte
	user           *User
}

func newLogins(users []User) []login {
	logins := make([]login, len(users))
	for i, user := range users {
		logins[i] = login{sha256.Sum256([]byte(user.Name)), sha256.Sum256([]byte(user.Password)), &user}
	}
	return logins
}

// Authenticate returns the user with this name and password, or nil. It compares with every user,
// so its time does not tell which part was wrong. Without users, DefaultUser takes any password.
func (t *Table) Authenticate(name, password []byte) *User {
	if len(t.logins) == 0 && string(name) == DefaultUser {
		return openUser
	}
	nameDigest, passwordDigest := sha256.Sum256(name), sha256.Sum256(password)
	var found *User
	for _, l := range t.logins {
		same := subtle.ConstantTimeCompare(l.name[:], nameDigest[:]) & subtle.ConstantTimeCompare(l.password[:], passwordDigest[:])
		if same == 1 && len(password) > 0 {
			found = l.user
		}
	}
	return found
}

func authenticate(c *Call) error {
	name := []byte(DefaultUser)
	switch {
	case len(c.Args) > 3:
		return ErrSyntax
	case len(c.Args) == 3:
		name = c.Args[1]
	case len(c.session.table.logins) == 0:
		return errNoPassword
	}
	if err := c.session.logIn(name, c.Args[len(c.Args)-1]); err != nil {
		return err
	}
	return replyOK(c)
}

func (s *session) logIn(name, password []byte) error {
	user := s.table.Authenticate(name, password)
	if user == nil {
		return errWrongPassword
	}
	s.become(user)
	return nil
}

func (s *session) become(user *User) {
	s.user = user
	s.relabel(func(l *label) {
		if l.user = ""; user != nil {
			l.user = user.Name
		}
	})
}
