import copy
import socket
import threading
from contextlib import ExitStack

import pytest

from tests.web.browser import chromium
from worker import Classifier
from worker.local.processes import LOOPBACK
from worker.settings import Settings
from worker.web.server import Server
from worker.web.service import Service


@pytest.fixture
def serve():
    """Start the real server in this process, and give its URL.

    It listens on loopback whatever `web_host` says, and keeps the rules of `web_host`.
    """
    with ExitStack() as stack:

        def start(classifier, stream=None, **settings):
            service = Service(Settings(**settings), stream)
            server = Server(service, socket.create_server((LOOPBACK, 0)))
            stack.callback(server.stop)
            if classifier:
                service.score_with(classifier)
            return server.url

        yield start


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(has_touch=True) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture(scope="session")
def strict(tmp_path_factory):
    """Flags "turnip", with evidence, whatever the model makes of it."""
    policy = tmp_path_factory.mktemp("policy") / "strict.toml"
    policy.write_text('terms.deny = ["turnip"]')
    return Classifier.load("default", policy=policy)


@pytest.fixture
def gated(classifier, serve):
    """The real classifier, which notes each batch in `batches` and scores once `gate` is set."""
    held = copy.copy(classifier)
    held.gate, held.batches = threading.Event(), []

    def classify_each(posts):
        gate = held.gate
        held.batches.append([post.text for post in posts])
        gate.wait()
        return classifier.classify_each(posts)

    held.classify_each = classify_each
    yield held
    held.gate.set()
