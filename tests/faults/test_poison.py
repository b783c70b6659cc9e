"""Records and brokers at the limits: no post is lost, and the worker's memory stays bounded."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.support import Pipeline, numbered_posts
from worker.local.kafka import LocalKafka
from worker.stream.outputs import MIN_TOPIC_BYTES

MEMORY_LIMIT = 900e6
EVENT_HUBS_LIMIT = 1_046_528


def compressing(p, codec="zstd", **options):
    return p.producer(**{"compression.type": codec} | options)


def utf8(post):
    return json.dumps(post, ensure_ascii=False).encode()


def test_poison_posts_cost_no_other_post_its_verdict_and_little_memory(pipeline, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('terms.deny = ["🖕"]', "utf-8")
    small = {"max.message.bytes": str(MIN_TOPIC_BYTES)}
    p = pipeline(partitions=1, policy=policy).make_topics(flagged=small)
    denied = [{"id": "evidence", "text": "🖕" * 30_000}, {"id": "😀" * 256, "text": "🖕"}]
    p.send(map(utf8, denied))
    p.send([b"[" + b"{}," * 10_000_000 + b"{}]"], producer=compressing(p))
    # Each of these is within the limits on a record. They arrive as one batch of 300 MB.
    dense = b'{"id": "dense", "text": "hi", "a": [' + b"{}," * 49_000 + b"{}]}"
    padded = b'{"id": "padded", "text": "hi"' + b" " * 3_000_000 + b"}"
    one_batch = {"batch.size": 400 << 20, "message.max.bytes": 400 << 20, "linger.ms": 60_000}
    p.send([dense] * 30 + [padded] * 100, producer=compressing(p, **one_batch))
    p.send(numbered_posts(100))
    worker = p.start()
    p.drain()

    expected = ["evidence", "😀" * 256, *["dense"] * 30, *["padded"] * 100, *map(str, range(100))]
    assert [verdict["id"] for verdict in p.verdicts()] == expected
    flagged = p.verdicts(p.settings.flagged_topic)
    assert [(each["source"]["offset"], each["truncated"]) for each in flagged[:2]] == [
        (0, True),
        (1, True),
    ]
    assert len(flagged) == 12
    [letter] = p.dead_letters()
    assert dict(letter.headers())["postsieve.reason"] == b"too_long"
    assert dict(letter.headers())["postsieve.truncated"] == b"true"
    assert peak_memory(worker) < MEMORY_LIMIT


@pytest.fixture
def small_broker(needs_java, tmp_path):
    with LocalKafka(tmp_path, properties={"socket.request.max.bytes": EVENT_HUBS_LIMIT}) as kafka:
        yield kafka


def test_a_broker_that_takes_requests_of_1_mb_gets_every_post(small_broker, tmp_path):
    with Pipeline(small_broker.address, tmp_path, partitions=12).make_topics() as p:
        posts = [post | {"thread": "x" * 5000} for post in numbered_posts(3000)]
        too_large = {"id": "refused", "text": "hi", "thread": "x" * EVENT_HUBS_LIMIT}
        sent = p.run("send", "-", stdin="\n".join(map(json.dumps, [too_large, *posts])))
        assert "sent 3000 records" in sent.stderr
        assert "too large for" in sent.stderr
        p.send([too_large | {"id": 3000}, b"x" * 2_000_000], producer=compressing(p))
        worker = p.start()
        p.drain()
        assert p.ids() == Counter(range(3001))
        assert p.ids(p.settings.flagged_topic) == Counter(range(0, 3000, 10))
        assert len(p.dead_letters()) == 1
        assert "cannot publish" not in worker.output()
        assert peak_memory(worker) < MEMORY_LIMIT


def peak_memory(worker):
    """The most bytes that the process has ever had resident, as Linux counts them."""
    status = Path(f"/proc/{worker.process.pid}/status")
    if not status.exists():
        pytest.skip("peak memory is read from Linux's /proc")
    peak = 1024 * int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1])
    print(f"peak memory: {peak / 1e6:.0f} MB")
    return peak
