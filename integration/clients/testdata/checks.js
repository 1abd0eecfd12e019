import assert from "node:assert/strict";

// check makes the calls that both clients have; send(...words) runs any command.
export async function check(client, send) {
  assert.equal(await client.incr("k"), 1);
  assert.equal(await client.get("k"), "1");
  assert.equal(await client.get("none"), null);

  const ids = await Promise.all(Array.from({ length: 5000 }, () => client.incr("piped")));
  assert.deepEqual(ids, ids.map((_, i) => i + 1));

  // As JavaScript numbers, neighbouring snowflakes would round to the same value.
  const snowflakes = await send("SNOWFLAKE.NEXT", "1000");
  assert.equal(new Set(snowflakes).size, 1000);
  assert.match(await send("SNOWFLAKE.NEXT"), /^\d{19}$/);
  assert.match(await send("OBJECTID.NEXT"), /^[0-9a-f]{24}$/);

  await send("COUPON.GENERATE", "welcome", "1");
  assert.match(await send("SPOP", "welcome"), /^\w{4}-\w{4}-\w{4}-\w{4}$/);
  assert.equal(await send("SPOP", "welcome"), null);

  await assert.rejects(client.del("k"), /repeat IDs/);
}
