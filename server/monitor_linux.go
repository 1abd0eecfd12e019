package server

import (
	"sync"
	"time"
)

// monitor is shared by all servers, as the runtime is.
var monitor monitorAlarm

// monitorAlarm keeps a timer pending while any connection makes raw system calls. Once the process
// has been idle, the runtime's monitor thread sleeps until a timer or an ordinary system call; and
// while it sleeps, nothing preempts a busy connection or polls the sockets of the others.
type monitorAlarm struct {
	mu    sync.Mutex
	users int
	timer *time.Timer // nil unless pending
}

func (m *monitorAlarm) addUsers(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users += n; m.timer == nil {
		m.timer = time.AfterFunc(0, m.ring)
	}
}

func (m *monitorAlarm) ring() {
	const timeSlice = 10 * time.Millisecond
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users == 0 {
		m.timer = nil
	} else {
		m.timer.Reset(timeSlice)
	}
}
