package coupons_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"idmint/testenv"
)

func TestExactlyTheBatchComesOutAcrossACrash(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, store []string) {
		node := testenv.StartNode(t, store...)
		u := connect(t, node)
		u.fields("COUPON.GENERATE welcome 1000")
		var codes []string
		testenv.Eventually(t, "a code", func() bool {
			code, err := u.do("SPOP welcome").Text()
			if !isTryAgain(err) {
				must(t, err) // in particular, never nil
				codes = append(codes, code)
			}
			return err == nil
		})
		codes = append(codes, u.list("SPOP welcome 399")...)
		node.Restart(t)
		u = connect(t, node)
		u.expect("600", "SCARD welcome")
		expectDistinct(t, append(codes, u.drain("welcome")...), 1000)
		u.expect("nil", "SPOP welcome")
	})
}

func TestSetCommands(t *testing.T) {
	eachStore(t, func(_ *testing.T, u user) {
		u.expect("nil", "SPOP none")
		u.expect("[]", "SPOP none 2")
		u.expect("0", "SCARD none")
		u.expect("0", "SISMEMBER none A1")
		u.expect("0", "EXISTS none")

		u.expect("1", "SADD p ab-1 AB1", "ａｂ １")
		u.expect("0", "SADD p Ab1")
		u.expect("0", "SADD other AB1")
		u.expect("set", "TYPE p")
		u.expect("1", "SISMEMBER p", " a b-1 ")
		u.expect("0", "SISMEMBER other ab-1")
		u.expect("[]", "SPOP p 0")
		u.expect("[ab-1]", "SPOP p 5")
		u.expect("0", "SISMEMBER p ab-1")
		u.expect("0", "SADD p ab-1")
		u.expect("nil", "SPOP p")

		u.expect("-ERR", "SPOP p -1")
		u.expect("-ERR", "SPOP p x")
		u.expect("-ERR", "SPOP p 1000001")
		u.expect("-ERR 64", "SADD p good", strings.Repeat("x", 65))
		u.expect("-ERR", "SADD p good --")
		u.expect("-ERR 255", "SADD", strings.Repeat("k", 256), "good")
		u.expect("nil", "COUPON.CHECK good")
		u.expect("1", "SADD p", strings.Repeat("x", 64))

		u.expect("1", "INCR orders")
		for _, command := range []string{
			"SPOP orders", "SCARD orders", "SADD orders A", "SISMEMBER orders A", "COUPON.GENERATE orders 1",
			"COUPON.TAKE orders ann", "COUPON.POOL orders", "COUPON.REFILL orders 1 1", "INCR p", "GET p", "SET p 1",
		} {
			u.expect("-WRONGTYPE", command)
		}
	})
}

func TestGenerateOptions(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		for i, c := range [][2]string{
			{"", `^[0-9A-Z]{4}(-[0-9A-Z]{4}){3}$`},
			{"alphabet readable", `^[0-9A-HJKMNP-TV-Z-]{19}$`},
			{"PATTERN vip_############ ALPHABET digits", `^vip_\d{12}$`},
			{"PATTERN ############ ALPHABET xyz DENSE", `^[xyz]{12}$`},
		} {
			pool := fmt.Sprint("p", i)
			u.generate(pool + " 200 " + c[0])
			codes := u.drain(pool)
			expectDistinct(t, codes, 200)
			if bad := slices.DeleteFunc(codes, regexp.MustCompile(c[1]).MatchString); len(bad) > 0 {
				t.Errorf("%s made %q", c[0], bad)
			}
		}
		for args, want := range map[string]string{
			"0": "", "-1": "", "x": "", "100000001": "", "1 NAME": "", "1 BOGUS": "", "1 TO MARS": "",
			"1 PATTERN ABC": "#", "1 PATTERN " + strings.Repeat("#", 65): "64",
			"1 ALPHABET aAbcdefg": "", "1 ALPHABET abca": "", "1 ALPHABET ab-": "",
			"1 EXPIRES tomorrow": "", "1 EXPIRES 2020-01-01T00:00:00Z": "",
			"2 PATTERN ###### ALPHABET digits": "DENSE", "101 PATTERN ## ALPHABET digits DENSE": "",
			"1 TO REDIS": "--publish-redis",
		} {
			u.expect("-ERR "+want, "COUPON.GENERATE refused "+args)
		}
		u.expect("0", "EXISTS refused")
		u.generate("sparse 1 PATTERN ###### ALPHABET digits")
		u.expect("-ERR DENSE", "COUPON.GENERATE another 1 PATTERN ###### ALPHABET digits")
	})
}

func TestBatchesAndPools(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		first, standby := u.generate("p 3 NAME spring PATTERN A########"), u.generate("p 2 PATTERN B########")
		u.expectFields("id="+first, "COUPON.GENERATE p 3 NAME spring PATTERN A########")
		u.expect("-ERR", "COUPON.GENERATE p 4 NAME spring PATTERN A########")
		u.expect("-ERR", "COUPON.GENERATE p 3 NAME spring")
		if u.generate("q 3 NAME spring PATTERN A########") == first {
			t.Error("a name reached into another pool")
		}
		u.expectFields("id="+first+" pool=p state=live count=3 loaded=3 issued=0 collisions=0 error=", "COUPON.BATCH", first)
		u.expectFields("available=5 issued=0 batches=2", "COUPON.POOL p")

		var prefixes string
		for _, code := range u.list("SPOP p 4") {
			prefixes += code[:1]
		}
		if prefixes != "AAAB" {
			t.Errorf("the batches were served in the order %s", prefixes)
		}
		u.expectFields("state=drained issued=3", "COUPON.BATCH", first)
		u.expectFields("state=live issued=1", "COUPON.BATCH", standby)
		u.expectFields("available=1 issued=4", "COUPON.POOL p")
		u.expectFields("id="+first, "COUPON.GENERATE p 3 NAME spring PATTERN A########")
	})
}

func TestABatchThatCannotFitFailsAndReleasesItsCodes(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		u.expect("3", "SADD taken 00 01 02")
		id := u.fields("COUPON.GENERATE p 100 NAME all PATTERN ## ALPHABET digits DENSE")["id"]
		if u.settled(id) != "failed" || u.fields("COUPON.BATCH", id)["error"] == "" {
			t.Fatalf("got %v", u.fields("COUPON.BATCH", id))
		}
		u.expect("nil", "SPOP p")
		u.generate("p 97 NAME all PATTERN ## ALPHABET digits DENSE")
		expectDistinct(t, append(u.drain("p"), u.drain("taken")...), 100)
	})
}

func TestAPoolWithABatchOnItsWayIsNotEmpty(t *testing.T) {
	eachStore(t, func(_ *testing.T, u user) {
		id := u.text("COUPON.IMPORT BEGIN p")
		u.expect("1", "COUPON.IMPORT ADD", id, "A1")
		u.expect("-TRYAGAIN", "SPOP p")
		u.expect("-TRYAGAIN", "COUPON.TAKE p ann")
		u.expect("0", "SCARD p")
		u.expect("-NOCOUPON", "COUPON.REDEEM A1 order")
		u.expect("OK", "COUPON.VOID BATCH", id)
		u.expect("nil", "SPOP p")
		u.expect("-ERR", "COUPON.IMPORT ADD", id, "B2")
		u.expect("nil", "COUPON.CHECK A1")
	})
}

func TestExpiry(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		u.generate("p 5 EXPIRES", time.Now().Add(6*time.Second).Format(time.RFC3339))
		u.expect("1", "SADD p lasting")
		used, unused := u.text("SPOP p"), u.text("SPOP p")
		u.expect("1", "COUPON.REDEEM", used, "order")
		testenv.Eventually(t, "the batch expires", func() bool { return u.say("SCARD p") == "1" })
		u.expect("-EXPIRED", "COUPON.REDEEM", unused, "late")
		u.expect("-EXPIRED", "COUPON.CLAIM", unused, "ann")
		u.expect("1", "COUPON.REDEEM", used, "order")
		u.expectFields("state=expired", "COUPON.CHECK", unused)
		u.expectFields("state=redeemed", "COUPON.CHECK", used)
		u.expect("[lasting]", "SPOP p 9")
	})
}

func TestRefillAddsOneBatchHoweverManyNodesSeeIt(t *testing.T) {
	t.Parallel()
	users := cluster(t, 3)
	u := users[0]
	u.expect("-ERR", "COUPON.REFILL p 10 0")
	u.expect("-ERR DENSE", "COUPON.REFILL p 10 100 PATTERN ###")
	u.expect("OK", "COUPON.REFILL p 10 100 PATTERN R########## ALPHABET digits VALID 30")
	stock := func(want string) {
		testenv.Eventually(t, want+" in stock", func() bool { return u.say("SCARD p") == want })
	}
	stock("100")
	for _, u := range users {
		u.list("SPOP p 31")
	}
	stock("107")
	u.expect("OK", "COUPON.REFILL p OFF")
	expectDistinct(t, u.drain("p"), 107)
	u.expect("nil", "SPOP p")
	u.expectFields("batches=2 issued=200", "COUPON.POOL p")
}
