//go:build bench && linux

package bench

import (
	"fmt"
	"html"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

const (
	chartFile                       = "../../docs/performance.svg"
	chartWidth, plotLeft, plotRight = 900, 450, 850
	chartTop, barPitch              = 84, 26
	lowestRatio, highestRatio       = 0.25, 64.0
	metColour, missedColour         = "#2a6fb0", "#d9822b"
)

// plotX places a ratio on the logarithmic axis.
func plotX(ratio float64) float64 {
	ratio = min(max(ratio, lowestRatio), highestRatio)
	return plotLeft + (plotRight-plotLeft)*math.Log(ratio/lowestRatio)/math.Log(highestRatio/lowestRatio)
}

// drawChart draws the rows of the ratio table in which more is better.
func drawChart(t *testing.T, rows [][]string) {
	var bars, grid strings.Builder
	bottom := chartTop
	for _, cells := range rows {
		if cells[3] != byTail.name {
			bars.WriteString(bar(t, bottom, cells))
			bottom += barPitch
		}
	}
	for ratio := lowestRatio; ratio <= highestRatio; ratio *= 2 {
		colour := "#e4e4e4"
		if ratio == 1 {
			colour = "#777"
		}
		fmt.Fprintf(&grid, `<path d="M%.1[1]f %[2]dV%[3]d" stroke="%[4]s"/><text x="%.1[1]f" y="%[5]d" text-anchor="middle" fill="#666">%[6]gx</text>`+"\n",
			plotX(ratio), chartTop-4, bottom+4, colour, bottom+20, ratio)
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">
<title>idmint's throughput as a multiple of its fastest peer's</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="28" font-size="17" font-weight="bold">idmint's throughput as a multiple of its fastest peer's</text>
<text x="16" y="48" fill="#666">One server core, 50 connections, logarithmic scale. A black tick is the target; an orange bar misses it.</text>
<text x="16" y="76" font-weight="bold">Load</text><text x="250" y="76" font-weight="bold">Beside</text>
%[3]s%[4]s</svg>
`, chartWidth, bottom+34, &grid, &bars)
	check(t, os.WriteFile(chartFile, []byte(svg), 0o600))
}

func bar(t *testing.T, top int, cells []string) string {
	position := func(cell string) float64 {
		ratio, err := strconv.ParseFloat(strings.TrimSuffix(cell, "x"), 64)
		check(t, err)
		return plotX(ratio)
	}
	load, beside, ratio, target, met := cells[1], cells[2], cells[4], cells[5], cells[6]
	if cells[3] == perCPU.name {
		beside = "Redis, per CPU second"
	}
	end, tick, even, colour := position(ratio), position(target), plotX(1), missedColour
	if met == yesOrNo(true) {
		colour = metColour
	}
	return fmt.Sprintf(`<g transform="translate(0 %d)"><text x="16" y="17">%s</text><text x="250" y="17" fill="#666">%s</text>`+
		`<rect x="%.1f" y="5" width="%.1f" height="16" fill="%s"/><path d="M%.1f 2v22" stroke="#000" stroke-width="2"/>`+
		`<text x="%.1f" y="17" font-weight="bold">%s</text></g>`+"\n",
		top, html.EscapeString(load), html.EscapeString(beside),
		min(end, even), math.Abs(end-even), colour, tick, max(end, tick, even)+6, ratio)
}
