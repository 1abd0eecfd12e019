package faults

import (
	"slices"
	"time"

	"idmint/integration/faults/link"
)

// fault is one kind of trouble in the soak. inject starts it and returns what ends it.
type fault struct {
	name   string
	inject func(s *soak, victim member) (heal func())
	alone  bool // every other member must be healthy
}

var (
	embeddedFaults = []fault{
		{name: "embedded: kill -9", inject: kill},
		{name: "embedded: clean restart", inject: stop},
		{name: "embedded: SIGSTOP", inject: pause},
		{name: "embedded: full disk", inject: fillDisk},
		{name: "embedded: full disk, then kill -9", inject: func(s *soak, m member) func() {
			fillDisk(s, m)
			return func() { m.Restart(s.t) }
		}},
	}

	// memberFaults leave the other members able to commit.
	memberFaults = []fault{
		{name: "kill -9", inject: kill},
		{name: "clean restart", inject: stop},
		{name: "SIGSTOP", inject: pause},
		{name: "full disk under the mirror", inject: fillDisk},
		{name: "delay", inject: func(s *soak, m member) func() {
			m.network.Delay(s.between(5*time.Millisecond, 400*time.Millisecond))
			return m.network.Heal
		}},
		{name: "cut before COMMIT", inject: func(s *soak, m member) func() {
			s.catch(m, link.Commit).CutBefore()
			return func() {}
		}},
		{name: "cut after COMMIT", inject: func(s *soak, m member) func() {
			s.catch(m, link.Commit).CutAfter(s.t)
			return func() {}
		}},
		{name: "kill -9 at COMMIT", inject: func(s *soak, m member) func() {
			defer s.catch(m, link.Commit).Pass()
			return kill(s, m)
		}},
	}

	catalogue = slices.Concat(memberFaults, []fault{
		{name: "black hole", inject: func(_ *soak, m member) func() {
			m.network.BlackHole()
			return m.network.Heal
		}},
		{name: "late COMMIT", inject: func(s *soak, m member) func() { return s.catch(m, link.Commit).Pass }},
		{name: "kill -9 inside a transaction", inject: func(s *soak, m member) func() {
			defer s.catch(m, link.Commit).CutBefore()
			return kill(s, m)
		}},
		{name: "SIGSTOP inside a transaction", inject: func(s *soak, m member) func() {
			defer s.catch(m, link.Lock).Pass()
			return pause(s, m)
		}},
		{name: "kill -9 of MySQL", inject: func(s *soak, _ member) func() {
			s.primary.Kill()
			return func() { s.primary.Restart(s.t) }
		}},
		{name: "cut off past the ceiling", inject: cutOffPastTheCeiling, alone: true},
		{name: "read-only replica", alone: true, inject: func(s *soak, m member) func() {
			m.network.Switch(s.t, s.replica(s.oldDump(), true).Addr)
			return func() { m.network.Switch(s.t, s.primary.Addr) }
		}},
		{name: "failover to a lagging replica", alone: true, inject: func(s *soak, _ member) func() {
			s.failOver(s.oldDump())
			return func() {}
		}},
		{name: "restore with the nodes running", alone: true, inject: func(s *soak, _ member) func() {
			s.restore(s.oldDump())
			return func() {}
		}},
		{name: "restore with the nodes stopped", alone: true, inject: func(s *soak, _ member) func() {
			s.restoreStopped(s.oldDump(), func(m member) { m.Stop(s.t) })
			return func() {}
		}},
	})
)

func kill(s *soak, m member) func() {
	m.Kill()
	return func() { m.Restart(s.t) }
}

func stop(s *soak, m member) func() {
	m.Stop(s.t)
	return func() { m.Restart(s.t) }
}

func pause(s *soak, m member) func() {
	m.freeze(s.t)
	return m.Resume
}

func fillDisk(s *soak, m member) func() {
	m.limitFiles(s.t, "0")
	return func() { m.limitFiles(s.t, "unlimited") }
}

// cutOffPastTheCeiling has the others look for a worker ID once the victim's has become free.
func cutOffPastTheCeiling(s *soak, victim member) func() {
	victim.network.BlackHole()
	time.Sleep(time.Until(time.UnixMilli(s.primary.mark(s.t, "worker:%"))))
	s.each(func(m member) {
		if m != victim {
			m.Relaunch(s.t)
		}
	})
	s.each(func(m member) { m.WaitReady(s.t) })
	return victim.network.Heal
}

// catch stops a transaction of the member that reserves something.
func (s *soak) catch(m member, statement string) *link.Statement {
	return m.network.Catch(s.t, statement, pick(s.random, []string{"key:strict", "key:bulk", "cursor:"}))()
}

func (s *soak) oldDump() []byte { return pick(s.random, s.dumps) }
