package commands

import "context"

type session struct {
	ctx        context.Context
	user       *User
	resp3      bool
	largeDraws chan struct{}
}
