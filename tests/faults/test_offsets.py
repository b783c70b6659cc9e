"""The raw topic changes under the group's offsets, and no post that it still holds is lost."""

import signal
import time
from collections import Counter

from kafka import TopicPartition

from tests.support import eventually, numbered_posts


def test_a_topic_that_is_made_again_under_a_paused_worker_is_read_from_its_start(pipeline):
    p = pipeline(partitions=1, session_timeout=60).make_topics()
    p.send(numbered_posts(100))
    worker = p.start()
    p.drain()
    # The new topic first has more records than the worker's offset, and then fewer.
    for start, count in (100, 150), (250, 20):
        worker.process.send_signal(signal.SIGSTOP)
        p.recreate(p.settings.raw_topic)
        p.send(numbered_posts(count, start=start))
        worker.process.send_signal(signal.SIGCONT)
        eventually(lambda end=start + count: p.ids().keys() == set(range(end)))
    assert worker.stop() == 0
    assert worker.output().count("was deleted and made again") == 2
    assert "retention" not in worker.output()


def test_an_offset_that_was_committed_for_the_deleted_topic_is_not_trusted(pipeline):
    """A worker may commit to the new topic, and be killed before it notices that it is new."""
    p = pipeline(partitions=1).make_topics()
    p.send(numbered_posts(100))
    p.start()
    p.drain()
    p.workers[0].stop()
    metadata = committed_metadata(p)
    p.recreate(p.settings.raw_topic)
    p.send(numbered_posts(150, start=100))
    p.set_offset(100, metadata)
    p.start()
    p.drain()
    assert p.ids() == Counter(range(250))


def test_after_a_truncation_only_the_records_written_since_are_scored(pipeline):
    p, now = pipeline(partitions=1).make_topics(), int(time.time() * 1000)
    p.send(numbered_posts(50), timestamp=now - 9000)
    p.send(numbered_posts(1, start=50), timestamp=now - 8000)
    p.start()
    p.drain()
    p.workers[0].stop()
    # This is the state that a broker leaves when it loses offsets 51 to 79 and then takes ten more.
    p.set_offset(80, committed_metadata(p))
    p.send(numbered_posts(10, start=51))
    worker = p.start()
    eventually(lambda: p.committed() == 61)
    assert p.ids() == Counter([*range(61), 50])
    assert "offset 80 is past the end of partition 0, so reading resumes at 50" in worker.output()
    assert "retention" not in worker.output()


def test_offsets_that_were_set_outside_the_log_move_to_its_nearer_end(pipeline):
    p = pipeline(partitions=2).make_topics()
    p.send(numbered_posts(50), partition=0)
    p.send(numbered_posts(50, start=50), partition=1)
    p.set_offset(10, partition=0)
    p.set_offset(500, partition=1)
    with p.admin() as admin:
        admin.delete_records({TopicPartition(p.settings.raw_topic, 0): 40})
    worker = p.start()
    eventually(lambda: p.committed() == 100)
    p.send(numbered_posts(1, start=100), partition=1)
    p.drain()
    assert p.ids() == Counter([*range(40, 50), 100])
    log = worker.output()
    assert "offset 10 of partition 0 is gone from the broker, so reading resumes at 40" in log
    assert "offset 500 is past the end of partition 1, so reading resumes at 50" in log


def committed_metadata(p):
    with p.admin() as admin:
        [committed] = admin.list_group_offsets(p.settings.group)[p.settings.group].values()
    return committed.metadata
