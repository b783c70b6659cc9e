import signal
from collections import Counter
from contextlib import closing

from confluent_kafka import Consumer

from tests.faults import POISON, SABOTEUR
from tests.support import Pipeline, eventually, numbered_posts
from worker.broker.admin import check_group
from worker.local.kafka import LocalKafka
from worker.settings import Settings


def test_sigterm_drains_commits_and_exits_0_with_no_duplicate(pipeline):
    p = pipeline().make_topics()
    p.send(numbered_posts(60_000))
    worker = p.start()
    eventually(lambda: p.written(p.settings.labelled_topic))
    assert worker.stop() == 0
    assert 0 < p.committed() == p.written(p.settings.labelled_topic) < 60_000
    assert "Traceback" not in worker.output()
    assert "ERROR" not in worker.output()
    p.start()
    p.drain()
    assert p.ids() == Counter(range(60_000))


def test_workers_that_join_and_leave_cause_no_duplicate(pipeline):
    p, sent = pipeline().make_topics(), 0

    def flowing(check):
        nonlocal sent
        p.send(numbered_posts(200, start=sent))
        sent += 200
        return check()

    first, second = p.join(), p.start()
    eventually(lambda: flowing(lambda: "reading partitions" in second.output()))
    second.process.terminate()
    eventually(lambda: flowing(lambda: first.output().count("partitions [0, 1, 2]") == 2))
    p.drain()
    assert p.ids() == Counter(range(sent))


def test_sigterm_in_the_middle_of_a_rebalance_exits_0(pipeline):
    p = pipeline(session_timeout=12).make_topics()
    worker, frozen = p.join(), p.join()
    eventually(lambda: worker.output().count("reading partitions") == 2)
    frozen.process.send_signal(signal.SIGSTOP)
    # A member that joins makes the others wait, revoked, for the frozen one.
    joining = {"bootstrap.servers": p.settings.broker, "group.id": p.settings.group}
    with closing(Consumer(joining | {"partition.assignment.strategy": "roundrobin"})) as newcomer:
        newcomer.subscribe([p.settings.raw_topic])
        newcomer.poll(3)
        assert worker.stop() == 0
    assert "Traceback" not in worker.output()


def test_a_shadow_worker_in_the_production_group_refuses_to_start(pipeline):
    p = pipeline().make_topics()
    production = p.join()
    shadow = p.start(labelled_topic=f"{p.settings.group}.shadow")
    assert shadow.process.wait(120) == 1
    assert "give a shadow run its own POSTSIEVE_GROUP" in shadow.last_words()
    assert production.output().count("reading partitions") == 1
    with p.admin() as admin:  # A worker that reads another topic takes nothing away.
        check_group(admin, Settings(group=p.settings.group))


def test_a_post_that_makes_the_model_raise_dies_alone_and_is_not_logged(pipeline):
    p = pipeline().make_topics()
    p.send([*numbered_posts(50), {"text": f"secret {POISON}"}, *numbered_posts(50, start=50)])
    worker = p.start(app=SABOTEUR)
    p.drain()
    assert p.ids() == Counter(range(100))
    [letter] = p.dead_letters()
    assert dict(letter.headers())["postsieve.reason"] == b"model_error"
    assert b"secret" not in b"".join(value for _, value in letter.headers())
    assert "secret" not in worker.output()


def test_a_model_that_fails_on_its_first_batch_stops_the_worker_and_nothing_is_skipped(pipeline):
    p = pipeline().make_topics()
    worker = p.join(app=SABOTEUR)
    (p.folder / "model-broken").touch()
    p.send(numbered_posts(500))
    assert worker.process.wait(120) == 1
    assert "fails on ordinary text" in worker.last_words()
    assert (p.committed(), p.verdicts(), p.dead_letters()) == (0, [], [])
    p.start()
    p.drain()
    assert p.ids() == Counter(range(500))


def test_a_model_call_longer_than_the_session_timeout_costs_no_rebalance(pipeline):
    p = pipeline(session_timeout=6).make_topics()
    (p.folder / "model-slow").write_text("9")
    p.send(numbered_posts(500))
    worker = p.start(app=SABOTEUR)
    p.drain()
    assert not (p.folder / "model-slow").exists()
    assert worker.output().count("reading partitions") == 1
    assert p.ids() == Counter(range(500))


def test_a_worker_with_lag_and_no_progress_exits_but_an_idle_one_stays(pipeline):
    idle = pipeline(stall_timeout=8).make_topics().join()
    p = pipeline(stall_timeout=10).make_topics()
    (p.folder / "model-slow").write_text("600")
    p.send(numbered_posts(10))
    worker = p.start(app=SABOTEUR)
    assert worker.process.wait(120) == 1
    assert "no progress for 10 s" in worker.last_words()
    assert p.committed() == 0
    assert idle.running


def test_a_broker_that_stays_silent_stops_the_worker(needs_java, tmp_path):
    with LocalKafka(tmp_path) as kafka, Pipeline(kafka.address, tmp_path, stall_timeout=8) as p:
        worker = p.join()
        kafka.child.process.send_signal(signal.SIGSTOP)
        assert worker.process.wait(120) == 1
        assert "no progress" in worker.last_words()
