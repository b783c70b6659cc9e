"""The embedding cache, against a real Redis."""

import signal
import time
import zlib
from contextlib import ExitStack

import numpy as np
import pytest
import redis

from tests.models import toy
from tests.support import eventually
from worker import Classifier
from worker.local.processes import Child, free_port
from worker.local.redis import start_redis
from worker.metrics import REGISTRY
from worker.scorers.embeddings.cache import VectorCache
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.specs import HubSpec
from worker.settings import Settings

TEXTS = ["good morning", "guten morgen", "सुप्रभात"]
POSTS = toy.posts(20, seed=1)


class CountingEncoder:
    def __init__(self, model="a", revision="1", **options):
        self.spec = HubSpec(model=model, revision=revision, **options)
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        seeds = [zlib.crc32(f"{self.spec} {text}".encode()) for text in texts]
        return np.stack([np.random.default_rng(seed).random(8, np.float32) for seed in seeds])


EXPECTED = CountingEncoder().encode(TEXTS)


class Server(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = self.enter_context(redis.Redis.from_url(self.url))
        self.start()

    def start(self):
        self.child = self.enter_context(start_redis(self.folder, self.port))

    def embedder(self, *encoders, preprocessing="cased", timeout=30):
        return Embedder(encoders, preprocessing, VectorCache(self.url, ttl=600, timeout=timeout))


@pytest.fixture
def server(needs_redis, tmp_path):
    with Server(tmp_path) as started:
        yield started


@pytest.fixture
def cluster(needs_redis, tmp_path):
    """Two servers in cluster mode, by port, with half of the slots each."""
    with ExitStack() as stack:
        nodes, clients, buses = {}, [], []
        for slots in (0, 8191), (8192, 16383):
            port, bus = free_port(), free_port()
            options = f"--bind 127.0.0.1 --port {port} --cluster-enabled yes --cluster-port {bus}"
            command = ["redis-server", *options.split(), "--save", "", "--dir", str(tmp_path)]
            command += ["--cluster-config-file", f"{port}.conf"]
            nodes[port] = stack.enter_context(Child(command, tmp_path / f"{port}.log"))
            nodes[port].wait_for_port(port)
            clients.append(stack.enter_context(redis.Redis("127.0.0.1", port)))
            clients[-1].execute_command("CLUSTER ADDSLOTSRANGE", *slots)
            buses.append(bus)
        clients[0].execute_command("CLUSTER MEET", "127.0.0.1", port, buses[1])
        eventually(lambda: all(each.cluster("info")["cluster_state"] == "ok" for each in clients))
        yield nodes


@pytest.fixture
def encoded(monkeypatch):
    """The texts that real encoders are given."""
    seen, encode = [], HubModel.encode
    monkeypatch.setattr(HubModel, "encode", lambda m, texts: seen.extend(texts) or encode(m, texts))
    return seen


@pytest.fixture
def requests(monkeypatch):
    """What is sent to Redis: one item a round trip."""
    sent, send = [], redis.Connection.send_packed_command

    def recording(connection, command, *arguments, **options):
        sent.append(b"".join(command))
        return send(connection, command, *arguments, **options)

    monkeypatch.setattr(redis.Connection, "send_packed_command", recording)
    return sent


def is_cached_again(embedder, encoder):
    encoder.seen.clear()
    np.testing.assert_array_equal(embedder.embed(TEXTS), EXPECTED)
    return not encoder.seen


def test_a_batch_takes_no_more_than_one_read_and_one_write(server, requests):
    embedder = server.embedder(CountingEncoder("a"), CountingEncoder("b"))
    embedder.embed(["opens the connection"])
    requests.clear()
    texts = [f"post {n}" for n in range(500)]
    embedder.embed(texts)
    embedder.embed(texts)
    commands = [(sent.count(b"\nMGET\r"), sent.count(b"\nSET\r")) for sent in requests]
    assert commands == [(1, 0), (0, 1000), (1, 0)]


def test_repeats_are_not_encoded_twice(server):
    encoder = CountingEncoder()
    embedder = server.embedder(encoder)
    np.testing.assert_array_equal(embedder.embed(TEXTS[:2] * 2), EXPECTED[[0, 1, 0, 1]])
    np.testing.assert_array_equal(embedder.embed(TEXTS[::-1]), EXPECTED[::-1])
    assert encoder.seen == TEXTS


def test_hits_and_misses_are_counted(server):
    def counted(result):
        return REGISTRY.get_sample_value("postsieve_cache_lookups_total", {"result": result})

    embedder = server.embedder(CountingEncoder())
    embedder.embed(["a"])
    before = counted("hit"), counted("miss")
    embedder.embed(["a", "b", "c"])
    assert (counted("hit"), counted("miss")) == (before[0] + 1, before[1] + 2)


@pytest.mark.parametrize(
    ("spec", "preprocessing", "text"),
    [
        ({"model": "b"}, "cased", "hello"),
        ({"revision": "2"}, "cased", "hello"),
        ({"layers": 2}, "cased", "hello"),
        ({}, "none", "hello"),
        ({}, "cased", "Hello"),
    ],
)
def test_a_vector_is_not_served_for_anything_else(server, spec, preprocessing, text):
    server.embedder(CountingEncoder()).embed(["hello"])
    other = CountingEncoder(**spec)
    server.embedder(other, preprocessing=preprocessing).embed([text])
    assert (other.seen, server.client.dbsize()) == ([text], 2)


def test_a_hit_calls_no_encoder_and_changes_no_verdict(server, bundle, encoded):
    uncached = Classifier.load(bundle("boosted")).classify(POSTS)
    settings = Settings(redis_url=server.url, redis_timeout=30, redis_ttl=5000)
    missed = Classifier.load(bundle("boosted"), settings=settings).classify(POSTS)
    assert encoded
    encoded.clear()
    hit = Classifier.load(bundle("boosted"), settings=settings).classify(POSTS)
    assert not encoded
    assert hit == missed == uncached
    lives = [server.client.ttl(key) for key in server.client.scan_iter()]
    assert len(lives) == len(POSTS)
    assert all(0 < life <= 5000 for life in lives)


def test_two_tunings_of_one_encoder_share_no_vector(server):
    encoder, cache = CountingEncoder(), VectorCache(server.url, ttl=600, timeout=30)
    for tuned in None, {0: b"one"}, {0: b"another"}, {0: b"one"}:
        Embedder([encoder], "cased", cache, tuned).embed(["hello"])
    assert encoder.seen == ["hello"] * 3


def test_a_cluster_is_hit_on_every_node_and_its_outage_is_a_miss(cluster, caplog):
    url = f"redis://127.0.0.1:{next(iter(cluster))}"
    texts, encoder = [f"post {n}" for n in range(60)], CountingEncoder()
    expected = CountingEncoder().encode(texts)
    for count in 60, 1, 60:
        embedder = Embedder([encoder], "cased", VectorCache(url, ttl=600, timeout=30))
        np.testing.assert_array_equal(embedder.embed(texts[:count]), expected[:count])
    assert (encoder.seen, caplog.text) == (texts, "")
    assert all(redis.Redis("127.0.0.1", port).dbsize() for port in cluster)
    for node in cluster.values():
        node.kill()
    np.testing.assert_array_equal(embedder.embed(texts), expected)


def test_serving_does_not_encode_what_training_did(server, recipes, labelled, out, encoded):
    cache = {"redis_url": server.url, "redis_timeout": 30}
    toy.succeeded(toy.train(out, recipes["boosted"], labelled, **cache))
    Classifier.load(out, settings=Settings(**cache)).classify(toy.posts(240))
    assert sorted(encoded) == sorted(row["text"] for row in toy.posts(240))


def test_with_no_url_redis_is_not_tried(bundle, encoded, monkeypatch):
    folder = bundle("boosted")
    monkeypatch.delattr(redis, "Redis")
    classifier = Classifier.load(folder)
    encoded.clear()
    classifier.classify(["hello", "hello"])
    classifier.classify(["hello"])
    assert encoded == ["hello", "hello"]


def test_an_outage_is_neither_an_error_nor_for_ever(server, caplog):
    encoder = CountingEncoder()
    embedder = server.embedder(encoder, timeout=0.1)
    embedder.embed(TEXTS)
    server.child.kill()
    assert not any(is_cached_again(embedder, encoder) for _ in range(3))
    assert caplog.text.count("cannot read the Redis cache") == 1
    server.start()
    eventually(lambda: is_cached_again(embedder, encoder))


def test_a_hung_redis_is_not_waited_for_on_every_batch(server, requests, monkeypatch):
    encoder = CountingEncoder()
    embedder = server.embedder(encoder, timeout=0.1)
    eventually(lambda: is_cached_again(embedder, encoder))
    server.child.process.send_signal(signal.SIGSTOP)
    requests.clear()
    stopped = time.monotonic()
    with monkeypatch.context() as patch:
        patch.setattr("worker.scorers.embeddings.cache.monotonic", lambda: stopped)
        assert not any(is_cached_again(embedder, encoder) for _ in range(5))
    assert len(requests) == 1
    server.child.process.send_signal(signal.SIGCONT)
    eventually(lambda: is_cached_again(embedder, encoder))


def test_a_full_redis_does_not_stop_serving_what_it_holds(server):
    encoder = CountingEncoder()
    embedder = server.embedder(encoder)
    embedder.embed(TEXTS[:1])
    server.client.config_set("maxmemory-policy", "noeviction")
    server.client.config_set("maxmemory", 1)
    for _ in range(2):
        assert not is_cached_again(embedder, encoder)
        assert encoder.seen == TEXTS[1:]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda client, key, _: client.set(key, b""),
        lambda client, key, _: client.set(key, b"rubbish"),
        lambda client, key, _: client.set(key, bytes(36)),
        lambda client, key, _: client.setrange(key, 0, b"1234"),
        lambda client, key, other: client.set(key, client.get(other)),
        lambda client, key, _: client.delete(key) and client.lpush(key, "a list"),
    ],
    ids=["empty", "short", "zeros", "changed", "another's", "wrong type"],
)
def test_rubbish_is_neither_used_nor_kept(server, spoil):
    encoder = CountingEncoder()
    embedder = server.embedder(encoder)
    embedder.embed(TEXTS)
    spoil(server.client, *server.client.keys()[:2])
    assert not is_cached_again(embedder, encoder)
    assert is_cached_again(embedder, encoder)
