import asyncio
import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import requests

from benchmarks.speed.http import load, streaming
from tests.support import announce, eventually, numbered_posts, scrape, served_at
from worker.errors import ModelError
from worker.records import Post
from worker.web import admission, batcher
from worker.web.refusals import Refusal


def ask(url, text="a"):
    return requests.post(f"{url}/v1/classify", json={"posts": [text]})


def test_waiting_requests_share_a_batch_but_for_those_that_hung_up(gated):
    async def scenario():
        shared = batcher.Batcher(gated, batch_size=3)
        asked = []
        for texts in "a", "bc", "x", "d", "e":
            asked.append(asyncio.create_task(shared.classify([Post(text=t) for t in texts])))
            while not gated.batches:
                await asyncio.sleep(0.01)
        await asyncio.sleep(0)
        asked.pop(2).cancel()
        await asyncio.sleep(0)
        gated.gate.set()
        return [[verdict.text for verdict in own] for own in await asyncio.gather(*asked)]

    assert asyncio.run(scenario()) == [["a"], ["b", "c"], ["d"], ["e"]]
    assert gated.batches == [["a"], ["b", "c", "d"], ["e"]]


def test_a_request_does_not_wait_for_ever(gated, monkeypatch):
    monkeypatch.setattr(batcher, "_GIVE_UP_SECONDS", 0.05)

    async def scenario():
        shared = batcher.Batcher(gated, batch_size=1)
        first, second = (asyncio.create_task(shared.classify([Post(text=t)])) for t in "ab")
        with pytest.raises(Refusal, match="too many"):
            await second
        gated.gate.set()
        await first

    asyncio.run(scenario())
    assert gated.batches == [["a"]]


def test_a_backlog_is_refused_before_anyone_has_waited_for_it(gated, monkeypatch):
    monkeypatch.setattr(batcher, "_BUSY_SECONDS", 100)

    async def scenario():
        shared = batcher.Batcher(gated, batch_size=1)
        asked = [asyncio.create_task(shared.classify([Post(text=text)])) for text in "ab"]
        while not gated.batches:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)  # At this pace or a slower, 100,000 characters take minutes.
        opened, gated.gate = gated.gate, threading.Event()
        opened.set()
        await asked[0]
        asked.append(asyncio.create_task(shared.classify([Post(text="x" * 100_000)])))
        await asyncio.sleep(0)
        gated.gate.set()
        with pytest.raises(Refusal, match="too many"):
            shared.refuse_if_behind()
        await asyncio.gather(*asked)

    asyncio.run(scenario())


def test_a_stuck_model_gives_429_then_fails_the_probe_and_recovers(serve, gated):
    url = serve(gated, stall_timeout=5)
    with ThreadPoolExecutor() as pool:
        scoring = pool.submit(ask, url)
        eventually(lambda: gated.batches)
        waiting = pool.submit(ask, url)
        eventually(lambda: requests.get(f"{url}/healthz").status_code == 503)
        refused = ask(url)
        assert scrape(url)["postsieve_stalled_seconds",] > 2
        gated.gate.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert [each.result().json()["verdicts"][0]["id"] for each in (scoring, waiting)] == ["0", "0"]
    assert requests.get(f"{url}/healthz").ok


def test_a_model_that_works_again_passes_the_probe_with_no_request(
    serve, classifier, monkeypatch, caplog
):
    def fail(posts):
        raise ModelError("check free memory")

    monkeypatch.setattr(batcher, "_RETRY_SECONDS", 0.1)
    flaky = copy.copy(classifier)
    flaky.classify_each = fail
    url, passed = serve(flaky, stall_timeout=5), ("postsieve_posts_total", "passed", "http")
    before = scrape(url)[passed]
    assert ask(url).status_code == 503
    assert "check free memory" in caplog.text
    eventually(lambda: requests.get(f"{url}/readyz").status_code == 503)
    del flaky.classify_each
    eventually(lambda: requests.get(f"{url}/readyz").ok, 30)
    assert scrape(url)[passed] == before


def test_memory_is_refused_unread_and_given_back(serve, classifier):
    url, size = serve(classifier), admission.MAX_BODY_BYTES
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(announce(url, size))
        assert ask(url).ok
        assert stack.enter_context(announce(url, size)).getresponse().status == 429
    body = b'{"posts": []}'.ljust(size)
    for _ in range(5):
        eventually(lambda: requests.post(f"{url}/v1/classify", body).ok)


def test_a_body_that_never_comes_is_given_up(serve, classifier, monkeypatch):
    monkeypatch.setattr(admission, "_TRANSFER_SECONDS", 0.05)
    with announce(serve(classifier), 100) as connection:
        assert connection.getresponse().status == 408


def test_overload_is_refused_while_the_stream_goes_on_and_loses_nothing(pipeline):
    p = pipeline().make_topics()
    worker = p.start()
    url = served_at(worker, ready=True)
    # 64 requests of 1 MB at once are eight times what the server will hold.
    posts = [post | {"pad": "x" * 4000} for post in numbered_posts(250)]
    runs = []

    def stream_moved_under_load():
        before = p.written(p.settings.labelled_topic)
        runs.append(load(worker, posts, size=250, connections=64, requests=300))
        return len(runs) > 1 and p.written(p.settings.labelled_topic) > before

    with streaming(p, numbered_posts(10)) as sent:
        eventually(stream_moved_under_load, 60)
    p.drain()
    assert {status for run in runs for status in run.waits} == {200, 429}
    assert sorted(verdict["id"] for verdict in p.verdicts()) == sorted(sent)
    # Each run offers 300 MB.
    assert max(runs[-1].memory) - max(runs[0].memory) < 50
    assert ask(url).ok
    assert worker.stop() == 0
