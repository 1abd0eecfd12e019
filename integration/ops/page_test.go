package ops_test

import (
	"flag"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"idmint/testenv"
)

var screenshot = flag.String("screenshot", "", "absolute path to save the status page to, for docs/status.png")

// browse opens url in headless Chromium and returns what it printed.
func browse(t *testing.T, url string, args ...string) string {
	t.Helper()
	args = append(args, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	return testenv.Output(t, exec.Command(testenv.Program(t, "chromium"), append(args, url)...))
}

func TestStatusPageInChromium(t *testing.T) {
	dsn := testenv.MySQL(t).DSN
	node := testenv.StartNode(t, "--mysql", dsn, "--password", "secret", "--horizon", "1m")
	peer := testenv.StartNode(t, "--mysql", dsn)
	stock(t, node, "welcome", "20000")
	stock(t, node, "gift-cards", "500")
	do(t, peer, "SNOWFLAKE.NEXT")
	do(t, node, "SEQ.CREATE invoices STRICT", "SEQ.NEXT invoices 42", "SEQ.NEXT orders 48000", "SEQ.NEXT users 310",
		"SNOWFLAKE.NEXT 9000", "SNOWFLAKE.CREATE web LAYOUT js53", "OBJECTID.NEXT 1200", "UUID.NEXT 700", "SPOP welcome 1350",
		"COUPON.REFILL welcome 5000 20000")
	url := "http://default:secret@" + node.HTTPAddr + "/"
	if *screenshot != "" {
		do(t, node, "COUPON.GENERATE spring-sale 400000")
		browse(t, url, "--screenshot="+*screenshot, "--window-size=1120,1190", "--hide-scrollbars")
	}

	const markup = `<img/src=x/onerror="document.title='run'">`
	do(t, node, "INCR "+markup, "SADD </td>"+markup+" A1", "INCR \xff\x00")
	dom := browse(t, url, "--dump-dom")
	wantTexts(t, dom, "<title>idmint status</title>", ">ready<", ">up<", "orders", "48,000", "<meter", "<progress",
		"welcome", "18,650", "js53", peer.Addr, "&lt;/td&gt;&lt;img/src=x", `"\xff\x00"`)
	for _, unwanted := range []string{"<img", "<script", "http://", "https://"} {
		if strings.Contains(dom, unwanted) {
			t.Errorf("the page holds %s:\n%s", unwanted, dom)
		}
	}
}

func TestPageAndMetricsAdmitOnlyUsersWhoMaySeeEveryKey(t *testing.T) {
	node := testenv.StartNode(t, "--password", "secret", "--config", tempFile(t, "idmint.toml", `users = [
		{name = "monitor", password = "watch", role = "read"},
		{name = "shop", password = "sell", role = "admin", prefixes = ["shop:"]},
	]`))
	for _, path := range []string{"/", "/metrics"} {
		for _, login := range []string{"default:secret@", ":secret@", "monitor:watch@"} {
			wantStatus(t, login+node.HTTPAddr, path, http.StatusOK)
		}
		for _, login := range []string{"", "default:@", "default:watch@", "monitor:secret@", "shop:sell@"} {
			wantStatus(t, login+node.HTTPAddr, path, http.StatusUnauthorized)
		}
	}
}
