"""Every record ends as a verdict, a dead letter or a counted skip, and none stalls a partition."""

import asyncio
import json
from contextlib import closing

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from kafka import KafkaProducer

from tests.support import eventually, json_lines, numbered_posts


def test_each_odd_record_ends_in_exactly_one_way(pipeline):
    readable = [
        b'{"id": "surrogate", "text": "see you \\ud83d"}',
        b'{"id": 18446744073709551615, "text": ""}',
        b'{"id": "odd", "text": "hi", "lang": ["?"], "created_at": {"a": NaN}}',
        b'\x00\x00\x00\x00\x07{"id": "framed", "text": "hi"}',
    ]
    unreadable = {
        b"{not json": "invalid_json",
        b'{"body": "hi"}': "no_text",
        b'{"text": "\xff"}': "invalid_encoding",
        b"\x00\x00\x00\x00\x07\x04hi": "binary_format",
        b"[" * 100_000: "too_deep",
        json.dumps({"text": "a" * 100_001}).encode(): "too_long",
    }
    p = pipeline().make_topics()
    p.send([None, *unreadable, *readable], key=b"k\xff", headers=[("trace", b"7"), ("bare", None)])
    worker = p.start()
    p.drain()
    assert {each["id"] for each in p.verdicts()} == {"surrogate", str(2**64 - 1), "odd", "framed"}
    letters = p.dead_letters()
    assert len(letters) == len(unreadable)
    for offset, letter in enumerate(letters, 1):
        headers = dict(letter.headers())
        assert (letter.key(), headers["trace"], headers["bare"]) == (b"k\xff", b"7", None)
        assert headers["postsieve.reason"].decode() == unreadable[letter.value()]
        assert headers["postsieve.topic"].decode() == p.settings.raw_topic
        assert int(headers["postsieve.offset"]) == offset
    worker.stop()
    assert "records=11 " in worker.output()
    assert "passed=4 skipped.tombstone=1" in worker.output()


def test_a_header_name_that_is_not_utf8_does_not_stall_its_partition(pipeline):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    p = pipeline(partitions=1).make_topics()
    p.send(numbered_posts(4))
    one_batch = {"linger_ms": 60_000, "compression_type": "gzip"}
    with closing(KafkaProducer(bootstrap_servers=p.settings.broker, **one_batch)) as producer:
        producer.send(p.settings.raw_topic, json.dumps({"id": 4, "text": "hi " * 99}).encode())
        for value in b'{"id": 5, "text": "hi"}', b"{":
            producer.send(p.settings.raw_topic, value, headers=[(Latin1("größe"), b"1")])
    p.send(numbered_posts(5, start=6))
    p.start()
    p.drain()
    assert [int(verdict["id"]) for verdict in p.verdicts()] == list(range(11))
    assert [letter.value() for letter in p.dead_letters()] == [b"{"]


def test_outputs_too_large_for_the_broker_are_shortened_and_marked(pipeline):
    small = {"max.message.bytes": "4000"}
    p = pipeline().make_topics(raw={"max.message.bytes": "50000000"}, flagged=small, dead=small)
    insult = "You are a stupid idiot. "
    huge = [
        {"id": "text", "text": insult * 2000},
        {"id": "meta", "text": insult, "blob": "ä" * 600_000, "kept": 1},
        {"id": "i" * 2_000_000, "text": insult, "author": "a" * 2_000_000},
    ]
    p.send([*huge, b"x" * 20_000_000, *numbered_posts(300)], partition=0)
    p.start()
    p.drain()

    labelled = {verdict["source"]["offset"]: verdict for verdict in p.verdicts()}
    assert [offset for offset in sorted(labelled) if labelled[offset]["truncated"]] == [1, 2]
    assert len(labelled) == 303
    assert labelled[1]["meta"] == {"kept": 1}
    flagged = {v["source"]["offset"]: v for v in p.verdicts(p.settings.flagged_topic)}
    assert [offset for offset in sorted(flagged) if flagged[offset]["truncated"]] == [0, 1, 2]
    assert len(flagged) == 33
    assert (insult * 2000).startswith(flagged[0]["text"])
    assert len(flagged[0]["text"]) > 1000
    assert flagged[0]["verdict_id"] == labelled[0]["verdict_id"]
    [letter] = p.dead_letters()
    assert dict(letter.headers())["postsieve.truncated"] == b"true"
    assert set(letter.value()) == set(b"x")


def test_the_worker_and_tail_read_every_compression(pipeline):
    p = pipeline().make_topics()
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = p.producer(**{"compression.type": codec, "linger.ms": 200})
        p.send(numbered_posts(100, start=100 * number), producer=producer)
    p.start()
    p.drain()
    assert sorted(int(verdict["id"]) for verdict in p.verdicts()) == list(range(400))
    tailed = json_lines(p.run("tail", p.settings.raw_topic, "--count", 400).stdout)
    assert sorted(json.loads(line["value"])["id"] for line in tailed) == list(range(400))


def test_aborted_records_get_no_verdict(pipeline):
    p = pipeline(partitions=1).make_topics()
    producer = p.producer(**{"transactional.id": p.settings.group})
    producer.init_transactions(60)
    for number in range(21):
        producer.begin_transaction()
        p.send(numbered_posts(10, start=10 * number), producer=producer)
        (producer.abort_transaction if number % 2 else producer.commit_transaction)(60)
    p.start()
    p.drain(markers=1)
    assert [int(v["id"]) for v in p.verdicts()] == [n for n in range(210) if n // 10 % 2 == 0]


def test_gaps_from_compaction_do_not_hold_commits_back(pipeline):
    eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    p = pipeline(partitions=1).make_topics(raw=eager)
    producer = p.producer()
    for post in numbered_posts(3000):
        key = "overwritten" if post["id"] % 3 else str(post["id"])
        producer.produce(p.settings.raw_topic, json.dumps(post), key)
    producer.flush()

    def compacted():
        p.send(numbered_posts(1, start=3000), key="rolls the segment")
        return (
            sum(record.key() == b"overwritten" for record in p.records(p.settings.raw_topic)) == 1
        )

    eventually(compacted)
    p.start()
    p.drain()
    assert {int(v["id"]) for v in p.verdicts()} == {*range(0, 3001, 3), 2999}


def test_a_transaction_marker_that_compaction_emptied_does_not_stall_its_partition(pipeline):
    eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    p = pipeline(partitions=1).make_topics(raw=eager | {"delete.retention.ms": "100"})
    fenced, successor = (p.producer(**{"transactional.id": p.settings.group}) for _ in range(2))
    fenced.init_transactions(60)
    fenced.begin_transaction()
    p.send(numbered_posts(1), producer=fenced, key="committed")
    fenced.commit_transaction(60)
    fenced.begin_transaction()
    p.send(numbered_posts(1, start=1), producer=fenced, key="aborted")
    successor.init_transactions(60)

    async def plain_aiokafka_stalls():
        options = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
        consumer = AIOKafkaConsumer(
            p.settings.raw_topic, bootstrap_servers=p.settings.broker, **options
        )
        p.send(numbered_posts(1, start=2), key="rolls the segment")
        async with consumer:
            try:
                await consumer.getmany(timeout_ms=5000)
            except KafkaError as error:
                return "Control batch" in str(error)

    eventually(lambda: asyncio.run(plain_aiokafka_stalls()))
    p.start()
    p.drain()
    assert {verdict["id"] for verdict in p.verdicts()} == {"0", "2"}
