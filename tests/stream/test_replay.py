"""`postsieve replay` sends each dead letter once, whatever has happened since the last run."""

from kafka import KafkaAdminClient
from kafka.errors import CoordinatorLoadInProgressError, NotCoordinatorError

from worker.broker.replay import replay


def write_letters(p, offsets, **options):
    producer, why = p.producer(**options), {"postsieve.reason": "no_text"}
    for offset in offsets:
        headers = why | {"postsieve.offset": str(offset)}
        producer.produce(p.settings.dead_topic, b"{}" * 100, headers=headers)
    assert producer.flush(60) == 0


def replayed(p):
    return replay(p.settings, ["no_text"]).sent


def test_the_wrong_preset_is_named_in_the_log_and_replay_recovers_each_letter_once(pipeline):
    comments = [{"name": f"t1_{n}", "body": "a secret comment"} for n in range(30)]
    p = pipeline().make_topics()
    p.send([*comments, b"{broken"], headers=[("trace", b"7")])
    worker = p.start()
    p.drain()
    worker.stop()
    assert "as no_text: look at POSTSIEVE_INPUT, which is 'posts'" in worker.output()
    assert "secret" not in worker.output()

    assert "sent 30 dead letters" in p.run("replay", "--reason", "no_text").stderr
    assert "sent 0 dead letters" in p.run("replay", "--reason", "no_text").stderr
    assert "sent 1 dead letters" in p.run("replay").stderr
    p.start(input="reddit")
    p.drain()
    assert sorted(v["id"] for v in p.verdicts()) == sorted(f"t1_{n}" for n in range(30))
    assert len(p.dead_letters()) == 32
    assert {tuple(r.headers()) for r in p.records(p.settings.raw_topic)} == {(("trace", b"7"),)}


def test_a_compacted_dead_topic_takes_keyless_records_and_only_whole_ones_are_replayed(pipeline):
    dead = {"cleanup.policy": "compact", "max.message.bytes": "2000"}
    p = pipeline(partitions=1).make_topics(dead=dead)
    p.send([b"x" * 5000, b"{one", b"{two"])
    p.start()
    p.drain()
    p.workers[0].stop()
    raw = p.settings.raw_topic
    assert [letter.key().decode() for letter in p.dead_letters()] == [f"{raw}-0-{n}" for n in "012"]

    result = p.run("replay")
    assert result.returncode == 1
    assert "offset 0" in result.stderr
    assert "too large to send again" in result.stderr
    again = [(record.key(), record.value(), record.headers()) for record in p.records(raw)][3:]
    assert again == [(None, b"{one", None), (None, b"{two", None)]


def test_two_letters_for_one_record_are_replayed_as_one(pipeline):
    p = pipeline().make_topics()
    write_letters(p, [5, 5, 6])
    assert replayed(p) == 2


def test_letters_in_every_compression_are_replayed(pipeline):
    p = pipeline().make_topics()
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        write_letters(p, [number], **{"compression.type": codec})
    assert replayed(p) == 4


def test_progress_is_in_no_offsets_that_could_expire_and_ends_with_its_topic(pipeline):
    p = pipeline(partitions=1).make_topics()
    write_letters(p, range(3))
    assert replayed(p) == 3
    with p.admin() as admin:
        groups = [each["group_id"] for each in admin.list_groups()]
    assert not [group for group in groups if group.startswith(p.settings.group)]
    assert replayed(p) == 0
    p.recreate(p.settings.dead_topic)
    write_letters(p, range(3, 8))
    assert replayed(p) == 5


def test_progress_in_consumer_groups_is_migrated_though_the_coordinator_is_not_ready(
    pipeline, monkeypatch
):
    p = pipeline(partitions=1).make_topics()
    write_letters(p, range(5))
    group = f"{p.settings.group}.replay.no_text"
    p.set_offset(3, group=group, topic=p.settings.dead_topic)
    failures = [NotCoordinatorError(), CoordinatorLoadInProgressError()]
    list_offsets = KafkaAdminClient.list_group_offsets

    def failing_at_first(admin, groups):
        if failures:
            raise failures.pop()
        return list_offsets(admin, groups)

    monkeypatch.setattr(KafkaAdminClient, "list_group_offsets", failing_at_first)
    assert replayed(p) == 2
    with p.admin() as admin:
        assert admin.delete_groups([group]) == {group: "OK"}
    assert replayed(p) == 0
