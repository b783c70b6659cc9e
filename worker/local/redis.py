"""A Redis server on loopback that keeps nothing on disk."""

import shutil
from pathlib import Path

from worker.local.processes import LOOPBACK, Child


def has_redis() -> bool:
    return shutil.which("redis-server") is not None


def start_redis(folder: Path, port: int) -> Child:
    limits = "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru", "--save", ""
    command = ["redis-server", "--bind", LOOPBACK, "--port", str(port), *limits]
    server = Child(command, folder / "redis.log")
    server.wait_for_port(port)
    return server
