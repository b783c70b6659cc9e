import json
import sys
from contextlib import closing
from pathlib import Path

import psutil
from kafka import KafkaConsumer, KafkaProducer
from kafka.partitioner.default import murmur2

from tests.support import Pipeline, eventually, json_lines, numbered_posts, postsieve
from worker.local.embedded import embedded_broker
from worker.local.processes import LOOPBACK, Child


def test_the_bare_worker_flags_just_what_classify_flags(kafka, data_dir, tmp_path):
    files = sorted(data_dir.glob("research/hasoc2019/*-test.jsonl"))
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    expected = json_lines(postsieve("classify", *files).stdout)
    assert len(lines) == len(expected) == 3321

    (tmp_path / ".env").write_text(f"POSTSIEVE_BROKER={kafka.address}\n")
    faust = Path(sys.executable).with_name("faust")
    with Child([faust, "-A", "worker", "worker"], tmp_path / "worker.log") as worker:
        eventually(lambda: "reading partitions" in worker.output())
        with closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
            for line in lines:
                producer.send("posts.raw", line)
        labelled = consume(kafka, "posts.labelled", len(lines))
        listening = [c for c in psutil.Process(worker.process.pid).net_connections() if not c.raddr]
        assert worker.stop() == 0

    def essence(verdicts):
        return sorted((each["verdict_id"], each["score"], each["flagged"]) for each in verdicts)

    flagged = [verdict for verdict in expected if verdict["flagged"]]
    assert 100 < len(flagged) < 3000
    assert essence(labelled) == essence(expected)
    assert essence(consume(kafka, "posts.flagged", len(flagged))) == essence(flagged)
    assert [connection.laddr.ip for connection in listening] == [LOOPBACK]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "worker.log"]


def consume(kafka, topic, count):
    """The whole topic, once it holds `count` records."""
    options = {"bootstrap_servers": kafka.address, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(topic, consumer_timeout_ms=120_000, **options)) as consumer:
        verdicts = [json.loads(next(consumer).value) for _ in range(count)]
        assert sum(consumer.end_offsets(consumer.assignment()).values()) == count
    return verdicts


def test_verdicts_are_keyed_placed_and_ordered_as_consumers_expect(pipeline):
    p = pipeline().make_topics()
    p.send([*numbered_posts(3000), {"text": "no id", "thread": {"root": 2**63}}], partition=1)
    p.start()
    p.drain()
    last_offset = {}
    for record in p.records(p.settings.labelled_topic):
        verdict = json.loads(record.value())
        assert record.key().decode() == verdict["id"]
        assert record.partition() == (murmur2(record.key()) & 0x7FFFFFFF) % 3
        assert verdict["source"]["offset"] > last_offset.get(record.partition(), -1)
        last_offset[record.partition()] = verdict["source"]["offset"]
    [nameless] = [verdict for verdict in p.verdicts() if verdict["text"] == "no id"]
    assert nameless["id"] == f"{p.settings.raw_topic}-1-3000"
    assert nameless["meta"] == {"thread": {"root": 2**63}}
    flagged = p.verdicts(p.settings.flagged_topic)
    assert sorted(int(verdict["id"]) for verdict in flagged) == list(range(0, 3000, 10))
    assert flagged[0]["queues"] == [p.settings.flagged_topic]


def test_the_embedded_broker_needs_no_setting_but_its_address(tmp_path):
    with embedded_broker() as address, Pipeline(address, tmp_path, partitions=4) as p:
        worker = p.start()
        eventually(lambda: "scoring" in worker.output())
        p.send(numbered_posts(20))
        p.drain()
        assert len(p.verdicts(p.settings.flagged_topic)) == 2
