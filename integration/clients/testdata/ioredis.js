import assert from "node:assert/strict";
import Redis from "ioredis";
import { check } from "./checks.js";

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
await check(client, (...words) => client.call(...words));
assert.deepEqual(await client.multi().incr("k").incrby("k", 10).exec(), [[null, 2], [null, 12]]);
assert.deepEqual(await client.pipeline().incr("k").incr("k").exec(), [[null, 13], [null, 14]]);
await client.quit();
