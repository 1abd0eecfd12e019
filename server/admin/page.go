package admin

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"time"

	"go.uber.org/zap"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"name":    visible,
	"grouped": message.NewPrinter(language.English).Sprint,
	"span":    span,
	"since":   func(t time.Time) string { return span(time.Since(t).Seconds()) },
	"stamp":   func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"runway":  newRunwayBar,
}).Parse(pageSource))

func (s *Server) servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	err := page.Execute(w, struct {
		Report
		Ready   bool
		MaxRows int
	}{s.report(), s.options.Ready(), MaxRows})
	if err != nil {
		s.options.Log.Debug("status page not sent", zap.Error(err))
	}
}

// runwayBar is a runway as a share of the horizon, which is what a node aims to hold.
type runwayBar struct {
	Percent  int
	Text     string
	Draining bool // the store is down, so nothing is added
}

func newRunwayBar(seconds float64, r Report) runwayBar {
	if math.IsInf(seconds, 1) {
		return runwayBar{Percent: 100, Text: "idle"}
	}
	return runwayBar{int(100 * min(1, seconds/r.Horizon.Seconds())), span(seconds), !r.Store.Up}
}

// span writes a time in the largest unit of which it holds two.
func span(seconds float64) string {
	const minute, hour, day, year = 60, 3600, 86400, 365 * 86400
	for _, unit := range []struct {
		seconds float64
		name    string
	}{{year, "years"}, {day, "days"}, {hour, "h"}, {minute, "min"}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.0f %s", math.Floor(seconds/unit.seconds), unit.name)
		}
	}
	return fmt.Sprintf("%.0f s", math.Floor(max(0, seconds)))
}
