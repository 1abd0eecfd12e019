package coupons_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTakeAndClaim(t *testing.T) {
	eachStore(t, func(_ *testing.T, u user) {
		u.expect("-NOPOOL", "COUPON.TAKE p ann")
		u.expect("1", "SADD p Ab-1")
		u.expect("[]", "COUPON.OWNED p ann")
		u.expect("-NOCOUPON", "COUPON.CLAIM ab1 ann")
		u.expect("-NOCOUPON", "COUPON.CLAIM unknown ann")
		u.expect("-ERR 255", "COUPON.TAKE p", strings.Repeat("o", 256))
		u.expect("-ERR", "COUPON.TAKE p", "")
		u.expectFields("code=Ab-1 pool=p state=available", "COUPON.CHECK ab1")

		u.expect("Ab-1", "COUPON.TAKE p ann")
		u.expect("Ab-1", "COUPON.TAKE p ann")
		u.expect("nil", "COUPON.TAKE p Ann")
		u.expect("nil", "COUPON.TAKE p", "ann ")
		u.expect("1", "COUPON.CLAIM ab1 ann")
		u.expect("0", "COUPON.CLAIM ab1 bob")
		u.expectFields("state=claimed owner=ann", "COUPON.CHECK ＡＢ－１")

		u.expect("1", "SADD p C2")
		u.expect("C2", "SPOP p")
		u.expectFields("state=issued", "COUPON.CHECK c2")
		u.expect("1", "COUPON.CLAIM c-2 ann")
		u.expect("[Ab-1 C2]", "COUPON.OWNED p ann")
		u.expect("Ab-1", "COUPON.TAKE p ann")

		const odd = "'; DROP TABLE x; --\r\n\x00\xff"
		u.expect("1", "SADD q D3")
		u.expect("[]", "COUPON.OWNED q ann")
		u.expect("D3", "COUPON.TAKE q", odd)
		u.expect("[D3]", "COUPON.OWNED q", odd)
	})
}

func TestRedeemAndRelease(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		u.expect("1", "SADD p A1")
		u.expect("-NOCOUPON", "COUPON.REDEEM A1 first")
		u.expect("-NOCOUPON", "COUPON.REDEEM unknown first")
		u.expect("A1", "COUPON.TAKE p ann")
		u.expect("-ERR 255", "COUPON.REDEEM A1", strings.Repeat("r", 256))
		u.expect("-ERR", "COUPON.REDEEM A1", "")
		u.expect("-NOTOWNER", "COUPON.REDEEM A1 first OWNER bob")
		u.expect("1", "COUPON.REDEEM a-1 first OWNER ann")
		u.expect("1", "COUPON.REDEEM A1 first")
		u.expect("0", "COUPON.REDEEM A1 second")
		u.expect("0", "COUPON.REDEEM A1 FIRST")
		u.expectFields("state=redeemed owner=ann ref=first", "COUPON.CHECK A1")
		for _, field := range []string{"claimed_at", "redeemed_at"} {
			at, err := time.Parse(time.RFC3339, u.fields("COUPON.CHECK A1")[field])
			if err != nil || time.Since(at).Abs() > time.Hour {
				t.Errorf("%s is %v, %v", field, at, err)
			}
		}

		u.expect("0", "COUPON.RELEASE A1 other")
		u.expect("1", "COUPON.RELEASE A1 first")
		u.expect("1", "COUPON.RELEASE A1 first")
		u.expectFields("state=claimed", "COUPON.CHECK A1")
		u.expect("0", "COUPON.REDEEM A1 first")
		u.expect("1", "COUPON.REDEEM A1 third")
		u.do("COUPON.RELEASE A1 first")
		u.expectFields("state=redeemed ref=third", "COUPON.CHECK A1")
		u.expect("1", "COUPON.RELEASE A1 third")
		u.expect("0", "COUPON.REDEEM A1 first")
		u.expect("0", "COUPON.REDEEM A1 third")
		u.expect("0", "SCARD p")
	})
}

func TestVoid(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		for pool, issuedAnswers := range map[string]string{"all": "-VOID", "UNISSUED": "1"} {
			id := u.generate(pool + " 5")
			redeemed, issued := u.text("SPOP", pool), u.text("SPOP", pool)
			u.expect("1", "COUPON.REDEEM", redeemed, "order")
			for range 2 {
				u.expect("OK", "COUPON.VOID BATCH "+id+" "+strings.TrimPrefix(pool, "all"))
			}
			u.expect("0", "SCARD", pool)
			u.expect("nil", "SPOP", pool)
			u.expect(issuedAnswers, "COUPON.CLAIM", issued, "ann")
			u.expect(issuedAnswers, "COUPON.REDEEM", issued, "order")
			u.expect("1", "COUPON.REDEEM", redeemed, "order")
			u.expectFields("state=redeemed", "COUPON.CHECK", redeemed)
			u.expect("0", "SADD", pool, issued)
		}

		u.expect("3", "SADD p A1 B2 C3")
		for range 2 {
			u.expect("OK", "COUPON.VOID CODE b-2")
			u.expect("2", "SCARD p")
		}
		u.expect("0", "SISMEMBER p B2")
		u.expectFields("state=void", "COUPON.CHECK B2")
		u.expect("-VOID", "COUPON.REDEEM B2 order")
		if codes := fmt.Sprint(u.list("SPOP p 2")); codes != "[A1 C3]" && codes != "[C3 A1]" {
			t.Errorf("popped %s", codes)
		}
		u.expect("nil", "SPOP p")
		u.expect("1", "COUPON.REDEEM A1 order")
		u.expect("OK", "COUPON.VOID CODE A1")
		u.expectFields("state=redeemed", "COUPON.CHECK A1")
		u.expect("-NOCOUPON", "COUPON.VOID CODE unknown")
		u.expect("-ERR", "COUPON.VOID BATCH 1")
		u.expect("-ERR", "COUPON.VOID POOL p")
	})
}

func TestPrintedCards(t *testing.T) {
	eachStore(t, func(t *testing.T, u user) {
		id := u.generate("cards 25")
		var codes []string
		for cursor := "0"; ; {
			reply, err := u.do("COUPON.SCAN", id, cursor, "COUNT", 10).Slice()
			must(t, err)
			for _, row := range reply[1].([]any) {
				code := row.([]any)[1].(string)
				if codes = append(codes, code); fmt.Sprint(row) != fmt.Sprintf("[%d %s available ]", len(codes), code) {
					t.Errorf("row %d is %v", len(codes), row)
				}
			}
			if cursor = reply[0].(string); cursor == "0" {
				break
			}
		}
		expectDistinct(t, codes, 25)
		u.expect("25", "SCARD cards")
		u.expect("-NOCOUPON", "COUPON.REDEEM", codes[24], "till")
		for range 2 {
			must(t, u.do("COUPON.ISSUE", id).Err())
		}
		u.expect("nil", "SPOP cards")
		u.expect("1", "COUPON.REDEEM", strings.ToLower(strings.ReplaceAll(codes[24], "-", " ")), "till")
		u.expect("-ERR", "COUPON.SCAN", id, "x")
		u.expect("-ERR", "COUPON.SCAN", id, 0, "COUNT", 0)
		u.expect("-ERR", "COUPON.ISSUE 1")
	})
}
