import random

import pytest

from tests.faults.chaos import FAULTS, Chaos
from tests.support import Pipeline
from worker.local.kafka import LocalKafka


@pytest.fixture
def chaos(needs_java, tmp_path):
    settings = {"session_timeout": 6, "model": "fast"}
    with LocalKafka(tmp_path) as kafka, Pipeline(kafka.address, tmp_path, **settings) as own:
        yield Chaos(kafka, own, seed=1)


def test_no_fault_loses_a_post(chaos):
    audit = chaos.run(random.Random(1).sample(FAULTS, len(FAULTS)), posts_a_fault=10_000)
    assert audit.wrong == 0, audit


def test_the_audit_finds_the_loss_when_the_ack_comes_before_the_publish(chaos, tmp_path):
    (tmp_path / "ack-early").touch()
    assert chaos.run(["refuse_produce"], posts_a_fault=2000).lost > 0
