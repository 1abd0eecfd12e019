import assert from "node:assert/strict";
import { createClient } from "redis";
import { check } from "./checks.js";

const client = await createClient({ url: `redis://127.0.0.1:${process.argv[2]}` }).connect();
await check(client, (...words) => client.sendCommand(words));
assert.deepEqual(await client.multi().incr("k").incrBy("k", 10).exec(), [2, 12]);
await client.close();
