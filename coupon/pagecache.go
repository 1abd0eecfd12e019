package coupon

import (
	"sync"

	"idmint/coupon/couponsql"
)

const maxCachedPages = 1024

// pageCache keeps some pages of sealed batches, which never change.
type pageCache struct {
	mu    sync.Mutex
	pages map[place][]string
}

// codesAt returns the codes at places of sealed batches.
func (c *pageCache) codesAt(r reader, places []place) ([]string, error) {
	pages, missing := c.lookUp(places)
	if err := r.Pages(missing, pages); err != nil {
		return nil, err
	}
	codes := make([]string, len(places))
	var start place
	var page []string
	for i, p := range places {
		if couponsql.PageOf(p) != start {
			start = couponsql.PageOf(p)
			page = pages[start]
		}
		if p.Position-start.Position >= int64(len(page)) {
			return nil, errRestoring
		}
		codes[i] = page[p.Position-start.Position]
	}
	c.keep(missing, pages)
	return codes, nil
}

func (c *pageCache) lookUp(places []place) (pages map[place][]string, missing []place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pages = map[place][]string{}
	var previous place
	for _, p := range places {
		start := couponsql.PageOf(p)
		if start == previous {
			continue
		}
		previous = start
		if pages[start] = c.pages[start]; pages[start] == nil {
			missing = append(missing, start)
		}
	}
	return pages, missing
}

// keep starts afresh when the cache is full: the few hot pages are soon read again.
func (c *pageCache) keep(starts []place, pages map[place][]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, start := range starts {
		if c.pages == nil || len(c.pages) == maxCachedPages {
			c.pages = map[place][]string{}
		}
		c.pages[start] = pages[start]
	}
}
