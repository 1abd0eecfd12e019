package segment

import "context"

// Settle waits until no lease is under way.
func (s *Sequences) Settle() { s.refills.Wait() }

// Sweep is one round of Run.
func (s *Sequences) Sweep(ctx context.Context) {
	s.sweep(ctx)
	s.Settle()
}
