// Package link is the network between one node and its database, run by toxiproxy.
package link

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"idmint/testenv"
)

// Link forwards connections from Addr to a database, with the faults that a test sets.
type Link struct {
	Addr  string
	proxy *toxiproxy.Proxy

	mu      sync.Mutex
	changed *sync.Cond
	delay   time.Duration
	blocked [2]bool // by direction
	trap    *trap
}

// New starts a healthy link to the database at upstream. It ends with the test.
func New(t testing.TB, upstream string) *Link {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &Link{proxy: toxiproxy.NewProxy(server, "store", testenv.FreeAddr(t), upstream)}
	l.changed = sync.NewCond(&l.mu)
	for way, stream := range []string{requests: "upstream", answers: "downstream"} {
		added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":%q}`, toxicType, stream)))
		if err != nil {
			t.Fatal(err)
		}
		added.Toxic = &toxic{link: l, way: direction(way)}
	}
	if err := l.proxy.Start(); err != nil {
		t.Fatal(err)
	}
	l.Addr = l.proxy.Listen
	t.Cleanup(func() {
		l.proxy.Stop()
		l.Heal()
	})
	return l
}

func (l *Link) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.changed.Broadcast()
}

// Delay holds back each answer of the database.
func (l *Link) Delay(d time.Duration) { l.change(func() { l.delay = d }) }

// BlackHole lets nothing through, not even a close. As with TCP, what was sent meanwhile arrives after Heal.
func (l *Link) BlackHole() { l.change(func() { l.blocked = [2]bool{true, true} }) }

// Heal ends a delay or a black hole.
func (l *Link) Heal() { l.change(func() { l.delay, l.blocked = 0, [2]bool{} }) }

// Switch cuts every connection and sends new ones to upstream.
func (l *Link) Switch(t testing.TB, upstream string) {
	t.Helper()
	l.proxy.Stop()
	if err := l.proxy.Update(&toxiproxy.Proxy{Listen: l.Addr, Upstream: upstream, Enabled: true}); err != nil {
		t.Fatal(err)
	}
}
