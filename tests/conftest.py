import logging
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import Pipeline, unavailable
from worker import Classifier
from worker.errors import BrokerError
from worker.local.kafka import LocalKafka, java_command
from worker.local.redis import has_redis
from worker.settings import PREFIX

DATA = os.environ.get("POSTSIEVE_DATA") and Path(os.environ["POSTSIEVE_DATA"]).resolve()

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
            patch.delenv(name)
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def _undo_what_the_command_sets_up():
    log, on_terminate = logging.getLogger("worker"), signal.getsignal(signal.SIGTERM)
    log.handlers, log.propagate = [], True
    yield
    log.handlers, log.propagate = [], True
    signal.signal(signal.SIGTERM, on_terminate)


@pytest.fixture(scope="session")
def data_dir():
    if not (DATA and (DATA / "open").is_dir()):
        unavailable("POSTSIEVE_DATA does not name the data folder (see docs/data.md)")
    return DATA


@pytest.fixture(scope="session")
def needs_java():
    try:
        java_command()
    except BrokerError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def needs_redis():
    if not has_redis():
        unavailable("redis-server is not on the PATH")


@pytest.fixture(scope="session")
def kafka(needs_java, tmp_path_factory):
    quick_cleaner = {"log.cleaner.backoff.ms": "200"}
    with LocalKafka(tmp_path_factory.mktemp("kafka"), properties=quick_cleaner) as broker:
        yield broker


@pytest.fixture
def pipeline(kafka, tmp_path):
    """Make a `Pipeline` on Apache Kafka, with topics and a group of its own.

    Its model is `fast` unless a test names another, so that thousands of posts take little time.
    """
    with ExitStack() as stack:

        def make(model="fast", **settings):
            return stack.enter_context(Pipeline(kafka.address, tmp_path, model=model, **settings))

        yield make


@pytest.fixture(scope="session")
def classifier():
    return Classifier.load("default")


@pytest.fixture(scope="session")
def harms_model(tmp_path_factory):
    """A toy model with harms: one of a user's own, in posts that are not HOF, and two of ours."""
    from tests.models import toy
    from tests.policy.samples import harmful_posts

    folder = tmp_path_factory.mktemp("harms")
    labelled = toy.write(folder / "toy.jsonl", harmful_posts(400, seed=0))
    toy.succeeded(toy.train(folder / "model", toy.RECIPES["linear"], labelled))
    return folder / "model"
