"""Vectors in Redis. Whatever goes wrong there is a miss: it costs speed, and nothing else.

A value is little-endian float32: the vector, then one more float that is a checksum of key and
vector. So no rubbish is ever taken for a vector, and nothing read is ever executed.
"""

import logging
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic

import numpy as np
import redis
from numpy.typing import NDArray
from redis.backoff import NoBackoff
from redis.retry import Retry

from worker import metrics
from worker.errors import SettingsError

log = logging.getLogger(__name__)

Vectors = Mapping[str, NDArray[np.float32]]


class VectorCache:
    """After a failure Redis is left alone for ten time-outs, so an outage costs at most a tenth."""

    def __init__(self, url: str, *, ttl: int, timeout: float) -> None:
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=timeout,
                socket_connect_timeout=timeout,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SettingsError("POSTSIEVE_REDIS_URL is wrong: give redis://host:port") from None
        self._ttl = ttl
        self._rest = 10 * timeout
        self._rest_until = 0.0
        self._failing: set[str] = set()

    def read(self, keys: Sequence[str]) -> Vectors:
        """The vectors that it holds for `keys`, in one round trip."""
        values: list[bytes | str | None] = []
        if keys and monotonic() >= self._rest_until:
            with self._tolerating("read"):
                values = self._redis.mget(keys)
        found = {
            key: np.frombuffer(value[:-4], "<f4")
            for key, value in zip(keys, values, strict=False)
            if isinstance(value, bytes) and value[-4:] == _checksum(key, value[:-4])
        }
        metrics.CACHE.labels("hit").inc(len(found))
        metrics.CACHE.labels("miss").inc(len(keys) - len(found))
        return found

    def write(self, vectors: Vectors) -> None:
        """Store `vectors`, in one round trip."""
        if vectors and monotonic() >= self._rest_until:
            with self._tolerating("write"), self._redis.pipeline(transaction=False) as pipeline:
                for key, vector in vectors.items():
                    packed = vector.astype("<f4").tobytes()
                    pipeline.set(key, packed + _checksum(key, packed), ex=self._ttl)
                pipeline.execute()

    @contextmanager
    def _tolerating(self, action: str) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            # A full or read-only Redis refuses at once, and still serves what it holds.
            if not isinstance(error, redis.ResponseError):
                self._rest_until = monotonic() + self._rest
            if action not in self._failing:
                log.warning(
                    "cannot %s the Redis cache (%s); carrying on", action, type(error).__name__
                )
            self._failing.add(action)
        else:
            self._failing.discard(action)


def _checksum(key: str, packed: bytes) -> bytes:
    return struct.pack("<f", zlib.crc32(packed, zlib.crc32(key.encode())) >> 8)
