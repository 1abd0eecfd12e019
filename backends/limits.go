package backends

import "time"

const (
	// MaxNameBytes bounds a key, a generator's name, an owner and a ref.
	MaxNameBytes = 255
	// MaxDraw bounds the count of one draw.
	MaxDraw = 1_000_000
	// Patience is how long a request waits for the store, so that TRYAGAIN comes within 2 s.
	Patience = 1700 * time.Millisecond
)
