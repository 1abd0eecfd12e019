package lanes

import (
	"reflect"
	"testing"
	"time"

	"idmint/backends"
)

func TestAReportSurvivesTheWireAndAPartOfOneIsRefused(t *testing.T) {
	sent := Report{
		StoreID: "s", Lane: backends.Lane{Index: 1, Count: 5, Block: 10}, Uptime: time.Second, Cursor: 7,
		Positions: []backends.Position{{Key: "\x00 a", Issued: 1 << 62}, {Key: "b", Period: "2027", Issued: 3}},
	}
	fields := sent.Fields()
	if got, err := parseReport(fields); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, broken := range [][]string{nil, fields[:5], fields[:7], append(fields[:8:8], "x")} {
		if got, err := parseReport(broken); err == nil {
			t.Errorf("%q gave %+v", broken, got)
		}
	}
}
