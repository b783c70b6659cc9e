"""A cache of sentence vectors in Redis. Any failure there is a miss, and costs only speed.

A value is little-endian float32: the vector, then one more float that is a checksum of key and
vector. So no rubbish is ever taken for a vector, and nothing read is ever executed.
"""

import logging
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence
from time import monotonic
from typing import Any, TypeVar

import numpy as np
import redis
from numpy.typing import NDArray
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, MovedError, RedisClusterException
from redis.retry import Retry

from worker import metrics
from worker.errors import SettingsError

log = logging.getLogger(__name__)

VectorsByKey = Mapping[str, NDArray[np.float32]]
Client = redis.Redis | redis.RedisCluster
Answer = TypeVar("Answer")


class VectorCache:
    """One Redis server, or the Redis Cluster that the server at `url` belongs to.

    After a failure Redis is left alone for ten time-outs, so an outage costs at most a tenth of
    the time.
    """

    def __init__(self, url: str, *, ttl: int, timeout: float) -> None:
        self._url = url
        self._options: dict[str, Any] = {
            "socket_timeout": timeout,
            "socket_connect_timeout": timeout,
            "retry": Retry(NoBackoff(), 0),
        }
        try:
            self._redis: Client = redis.Redis.from_url(url, **self._options)
        except ValueError:
            raise SettingsError("POSTSIEVE_REDIS_URL is wrong: give redis://host:port") from None
        self._ttl = ttl
        self._rest = 10 * timeout
        self._rest_until = 0.0
        self._failing: set[str] = set()

    def read(self, keys: Sequence[str]) -> VectorsByKey:
        """Return the vectors that it holds for `keys`, in one round trip to each server."""

        def get(client: Client) -> list[Any]:
            if isinstance(client, redis.RedisCluster):
                return client.mget_nonatomic(keys)
            return client.mget(keys)

        values = (self._attempt("read", get) if keys else None) or []
        found = {
            key: np.frombuffer(value[:-4], "<f4")
            for key, value in zip(keys, values, strict=False)
            if isinstance(value, bytes) and value[-4:] == _checksum(key, value[:-4])
        }
        metrics.CACHE.labels("hit").inc(len(found))
        metrics.CACHE.labels("miss").inc(len(keys) - len(found))
        return found

    def write(self, vectors: VectorsByKey) -> None:
        """Store `vectors`, in one round trip to each server."""

        def put(client: Client) -> None:
            with client.pipeline(transaction=False) as pipeline:
                for key, vector in vectors.items():
                    packed = vector.astype("<f4").tobytes()
                    pipeline.set(key, packed + _checksum(key, packed), ex=self._ttl)
                pipeline.execute()

        if vectors:
            self._attempt("write", put)

    def _attempt(self, action: str, request: Callable[[Client], Answer]) -> Answer | None:
        """Return Redis's answer, or None if it fails or has failed lately."""
        if monotonic() < self._rest_until:
            return None
        try:
            answer = self._send(request)
        except (redis.RedisError, RedisClusterException, OSError) as error:
            # A full or read-only Redis refuses at once, and still serves what it holds.
            if not isinstance(error, redis.ResponseError):
                self._rest_until = monotonic() + self._rest
            if action not in self._failing:
                log.warning(
                    "cannot %s the Redis cache (%s); carrying on", action, type(error).__name__
                )
            self._failing.add(action)
            return None
        self._failing.discard(action)
        return answer

    def _send(self, request: Callable[[Client], Answer]) -> Answer:
        try:
            return request(self._redis)
        except (ClusterCrossSlotError, MovedError):
            # Only a node of a cluster answers so. The new client learns which node has which key.
            previous = self._redis
            self._redis = redis.RedisCluster.from_url(self._url, **self._options)
            previous.close()
            return request(self._redis)


def _checksum(key: str, packed: bytes) -> bytes:
    return struct.pack("<f", zlib.crc32(packed, zlib.crc32(key.encode())) >> 8)
