import sys

import redis

client = redis.Redis(port=int(sys.argv[1]))

assert client.ping()
assert client.info()["role"] == "master"
assert [client.incr("k"), client.incrby("k", 10), client.get("k")] == [1, 11, b"11"]

for key, transaction in [("multi", True), ("plain", False)]:
    pipeline = client.pipeline(transaction=transaction)
    for _ in range(20000):
        pipeline.incr(key)
    assert pipeline.execute() == list(range(1, 20001))

snowflakes = [int(text) for text in client.execute_command("SNOWFLAKE.NEXT", 1000)]
assert snowflakes == sorted(set(snowflakes)) and len(snowflakes) == 1000
assert len(client.execute_command("OBJECTID.NEXT")) == 24

assert client.sadd("pool", "A1", "B2") == 2
assert sorted(client.spop("pool", 5)) == [b"A1", b"B2"]
assert client.spop("pool") is None
assert sorted(client.scan_iter()) == [b"k", b"multi", b"plain", b"pool"]

try:
    client.delete("k")
except redis.ResponseError as error:
    assert "repeat IDs" in str(error)
assert client.incr("k") == 12
