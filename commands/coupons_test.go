package commands

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"idmint/backends/store/storetest"
	"idmint/coupon"
	"idmint/server/resptest"
)

func idleCoupons(t *testing.T) *coupon.Service {
	return coupon.New(storetest.Open(t), coupon.Options{Log: zap.NewNop()})
}

var bulkHeader = regexp.MustCompile(`\$\d+\r\n`)

// words shows replies on one line, without the lengths of bulk strings.
func words(replies string) string {
	return strings.Join(strings.Fields(bulkHeader.ReplaceAllString(replies, "")), " ")
}

func TestPipelinedCouponCommandsGetTheRepliesTheyWouldAlone(t *testing.T) {
	table := NewTable(Settings{}, Coupons(idleCoupons(t)))
	for _, step := range [][2]string{
		{"SPOP p; SPOP p 2; SCARD p; SISMEMBER p a; COUPON.CHECK a", "$-1 *0 :0 :0 $-1"},
		{"SADD p a-1; SADD p -; SADD p A1", ":1 -ERR code 1 of 1: a code needs at least one character besides dashes and spaces; nothing was added :0"},
		{"SADD p b; SISMEMBER p B; SISMEMBER q B; SCARD p", ":1 :1 :0 :2"},
		{"SPOP p 0; SPOP p; SPOP p; SPOP p", "*0 a-1 b $-1"},
		{"SADD p c; SPOP p 2; SPOP p 2", ":1 *1 c *0"},
		{"SADD p d; COUPON.TAKE p ann; COUPON.TAKE p bob; COUPON.TAKE p ann", ":1 d $-1 d"},
		{"COUPON.CLAIM a1 ann; COUPON.CLAIM a1 bob; COUPON.OWNED p bob", ":1 :0 *0"},
		{"COUPON.REDEEM d o1 owner ann; COUPON.REDEEM D o2; COUPON.REDEEM d o1", ":1 :0 :1"},
		{"COUPON.RELEASE d o1; COUPON.VOID CODE d; COUPON.REDEEM d o2", ":1 +OK -VOID the coupon has been voided"},
		{"COUPON.POOL p", "*8 available :0 issued :4 batches :4 refill off"},
		{"SADD p e; COUPON.REFILL p 1 10; SPOP p; SPOP p", ":1 +OK e -TRYAGAIN the pool is empty and a batch is on its way"},
		{"COUPON.REFILL p off; SPOP p", "+OK $-1"},
	} {
		if got := words(answerLines(table, strings.Split(step[0], "; ")...)); got != step[1] {
			t.Fatalf("%s: got %q, want %q", step[0], got, step[1])
		}
	}
}

func TestBadCouponArgumentsAreRefusedAndStoreNothing(t *testing.T) {
	table, long := NewTable(Settings{}, Coupons(idleCoupons(t))), strings.Repeat("x", 256)
	for line, cause := range map[string]string{
		"SPOP p -1":                         "must be positive",
		"SPOP p 1000001":                    "from 1 to 1000000",
		"SPOP p 1 1":                        "syntax error",
		"SADD p a " + long:                  "code 2 of 2",
		"COUPON.TAKE p " + long:             "the owner has 256 bytes",
		"COUPON.REDEEM a " + long:           "the ref has 256 bytes",
		"COUPON.REDEEM a o1 OWNER":          "only OWNER",
		"COUPON.GENERATE p 0":               "from 1 to 100000000",
		"COUPON.GENERATE p 1 NAME " + long:  "the label has 256 bytes",
		"COUPON.GENERATE p 1 TO KAFKA":      "the only target",
		"COUPON.GENERATE p 1 TO REDIS":      "--publish-redis",
		"COUPON.GENERATE p 1 PATTERN ###":   "DENSE",
		"COUPON.GENERATE p 1 EXPIRES today": "RFC 3339",
		"COUPON.GENERATE p 1 EXPIRES " + time.Now().Add(-time.Hour).Format(time.RFC3339): "in the past",
		"COUPON.REFILL p 5":            "or OFF",
		"COUPON.REFILL p 0 5":          "below must be",
		"COUPON.REFILL p 5 5 VALID 0":  "VALID must be",
		"COUPON.REFILL p 5 5 VALID -1": "VALID must be",
		"COUPON.BATCH nonsense":        "no such batch",
		"COUPON.SCAN 1 -1":             "the cursor",
		"COUPON.IMPORT ADD 1 a":        "no such batch",
		"COUPON.IMPORT BEGIN " + long:  "the key has 256 bytes",
	} {
		if got := answerLines(table, line); !strings.HasPrefix(got, "-ERR ") || !strings.Contains(got, cause) || strings.Count(got, "\n") != 1 {
			t.Errorf("%.50s: got %q, want an error with %q", line, got, cause)
		}
	}
	if got := answerLines(table, "COUPON.POOL p"); !strings.HasPrefix(got, "-NOPOOL") {
		t.Errorf("got %q", got)
	}
}

func TestCodesAndBatchesHaveTheirPoolsPrefix(t *testing.T) {
	users := []User{{Name: "owner", Password: "a", Role: Admin}, {Name: "tenant", Password: "b", Role: Admin, Prefixes: []string{"t:"}}}
	address := serveTable(t, Settings{Users: users}, Coupons(idleCoupons(t)))
	owner, tenant := resptest.Dial(t, address), resptest.Dial(t, address)
	owner.Do("AUTH", "owner", "a")
	tenant.Do("AUTH", "tenant", "b")
	for pool, want := range map[string]bool{"t:p": false, "other": true} {
		owner.Do("SADD", pool, pool+"code")
		owner.Do("SPOP", pool)
		ids := strings.NewReplacer("CODE?", pool+"code", "POOL?", pool, "ID?", strings.Fields(words(owner.Do("COUPON.BATCHES", pool)))[1])
		for line := range strings.SplitSeq("CHECK CODE?,CLAIM CODE? ann,REDEEM CODE? o1,RELEASE CODE? o1,VOID CODE CODE?,BATCH ID?,SCAN ID? 0,"+
			"ISSUE ID?,VOID BATCH ID?,IMPORT BEGIN POOL?,IMPORT ADD ID? a,IMPORT COMMIT ID?,IMPORT ABORT ID?", ",") {
			if got := tenant.Do(strings.Fields("COUPON." + ids.Replace(line))...); strings.HasPrefix(got, "-NOPERM") != want {
				t.Errorf("%s in %s: got %q", line, pool, got)
			}
		}
	}
}
