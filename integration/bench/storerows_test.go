//go:build bench && linux

package bench

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

func strictVersusTickets(r rig) []contender {
	node := r.onNewDatabase()
	node.do(r.t.Context(), r.t, "SEQ.CREATE", "id", "STRICT")
	// With the usual secondary index on stub, 50 writers mostly deadlock, which would flatter idmint.
	peer := r.plainSQL("CREATE TABLE tickets (stub CHAR(1) NOT NULL PRIMARY KEY, id BIGINT NOT NULL AUTO_INCREMENT, KEY (id))")
	replace := peer.prepare("REPLACE INTO tickets (stub) VALUES ('a')")
	ticket := func(ctx context.Context, _ int) (string, error) {
		result, err := replace.ExecContext(ctx)
		if err != nil {
			return "", err
		}
		id, err := result.LastInsertId()
		return strconv.FormatInt(id, 10), err
	}
	return []contender{
		node.playing(r.t, always(repeated("INCR id", 1, counterShape))),
		peer.running(func(int) errand { return ticket }),
	}
}

func newKeysVersusInserts(r rig, depth int) []contender {
	peer := r.plainSQL("CREATE TABLE counters (name VARBINARY(255) NOT NULL PRIMARY KEY, value BIGINT NOT NULL)")
	insert := peer.prepare("INSERT INTO counters VALUES (?, 1)")
	newKey := serial("tenant")
	return []contender{
		r.onNewDatabase().playing(r.t, func(window time.Duration) script {
			load := overKeys(supply(storeRate/depth, 2*window), depth, func(int) string { return newKey() })
			load.limit, load.shape = len(load.bursts), oneShape
			return load
		}),
		peer.running(func(int) errand {
			return func(ctx context.Context, _ int) (string, error) {
				key := newKey()
				return key, changedOneRow(insert.ExecContext(ctx, key))
			}
		}),
	}
}

func takeVersusUpdate(r rig) []contender {
	node, set, peer := r.onNewDatabase(), r.redis("debian"), r.plainSQL(couponTable)
	peer.name, peer.pids = peer.name+" and "+set.name, append(peer.pids, set.pids...)
	popper := connect(r.t, redis.Options{Addr: set.addr, PoolSize: connections})
	update := peer.prepare("UPDATE coupons SET owner = ? WHERE code = ? AND owner IS NULL")
	newOwner := serial("user")
	return []contender{
		node.playing(r.t, func(window time.Duration) script {
			count := supply(storeRate, window)
			node.stock(r.t.Context(), r.t, "pool", count)
			return eachOnce(count, couponShape, func(int) []string { return call{"COUPON.TAKE", "pool", newOwner()} })
		}),
		peer.running(func(count int) errand {
			codes := randomCodes(count)
			peer.insertCodes(codes)
			set.do(r.t.Context(), r.t, append(call{"SADD", "pool"}, codes...)...)
			return func(ctx context.Context, _ int) (string, error) {
				code, err := popper.SPop(ctx, "pool").Result()
				if err != nil {
					return "", err
				}
				return code, changedOneRow(update.ExecContext(ctx, newOwner(), code))
			}
		}),
	}
}

func redeemVersusUpdate(r rig) []contender {
	node, peer := r.onNewDatabase(), r.plainSQL(couponTable)
	update := peer.prepare("UPDATE coupons SET ref = ? WHERE code = ? AND ref IS NULL")
	newRef := serial("order")
	return []contender{
		node.playing(r.t, func(window time.Duration) script {
			codes := shuffled(node.issue(r.t.Context(), r.t, "pool", supply(storeRate, window)))
			return eachOnce(len(codes), oneShape, func(i int) []string { return call{"COUPON.REDEEM", codes[i], newRef()} })
		}),
		peer.running(func(count int) errand {
			codes := randomCodes(count)
			peer.insertCodes(codes)
			shuffled(codes)
			return func(ctx context.Context, i int) (string, error) {
				return codes[i], changedOneRow(update.ExecContext(ctx, newRef(), codes[i]))
			}
		}),
	}
}
