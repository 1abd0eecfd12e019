package coupon

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"idmint/testenv"
)

func TestTheManualsConsumerPassesOverACodeThatRedisOffersAgain(t *testing.T) {
	ctx, shop := t.Context(), testenv.StartRedis(t)
	server := testenv.StartNode(t, "--publish-redis", "redis://"+shop.Addr)
	idmint, sets := server.Client(), shop.Client()
	_, example, _ := strings.Cut(string(must(os.ReadFile("../docs/coupons.md"))), "```python\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.NewReplacer("6379", testenv.Port(shop.Addr), "6389", testenv.Port(server.Addr)).Replace(example)
	consume := func() string {
		return strings.TrimSpace(testenv.Output(t, exec.Command("/usr/bin/python3", "-c", example)))
	}
	publish := func() (set string) {
		id := testenv.Fields(t, idmint, "COUPON.GENERATE", "promo", 1, "TO", "REDIS")["id"]
		testenv.Eventually(t, "the set", func() bool { return sets.Exists(ctx, "promo:"+id).Val() == 1 })
		return "promo:" + id
	}

	spent := sets.SRandMember(ctx, publish()).Val()
	succeeds(t, idmint.Do(ctx, "COUPON.CLAIM", spent, "user:1").Err())
	fresh := sets.SRandMember(ctx, publish()).Val()
	equal(t, "the code given", consume(), fresh)
	equal(t, "its owner", testenv.Fields(t, idmint, "COUPON.CHECK", fresh)["owner"], "user:43")
	equal(t, "with none left", consume(), "None")
}
