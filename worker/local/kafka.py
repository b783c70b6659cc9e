"""Apache Kafka as one KRaft node on loopback, from Maven Central's jars. No Docker."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import jgo
from filelock import FileLock
from jgo.constants import default_jgo_cache

from worker.errors import BrokerError
from worker.local.processes import LOOPBACK, Child, free_port, is_listening

log = logging.getLogger(__name__)

VERSION = "4.4.0"
_JARS = f"org.apache.kafka:kafka_2.13:{VERSION}+org.slf4j:slf4j-simple:1.7.36"
_OLDEST_JAVA = 17
_CLUSTER_ID = "cG9zdHNpZXZlLWxvY2FsIQ"
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "auto.create.topics.enable": "false",
}


class LocalKafka:
    """A broker that keeps its data in `folder`. `listeners` adds ports, by security protocol."""

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self._port = port or free_port()
        self.address = f"{LOOPBACK}:{self._port}"
        if is_listening(self._port):
            raise BrokerError(f"port {self._port} is taken: stop what uses it, or give --port")
        controller = free_port()
        ports = {"PLAINTEXT": self._port, "CONTROLLER": controller, **(listeners or {})}
        addresses = ",".join(f"{name}://{LOOPBACK}:{number}" for name, number in ports.items())
        settings = {
            **_ONE_NODE,
            "log.dirs": (folder / "data").as_posix(),
            "listeners": addresses,
            "advertised.listeners": addresses,
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in ports
            ),
            "controller.quorum.voters": f"1@{LOOPBACK}:{controller}",
            **(properties or {}),
        }
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        arguments = "format", "-t", _CLUSTER_ID, "-c", str(self._config), *format_options
        with Child([*java_command(), "kafka.tools.StorageTool", *arguments], self._log) as tool:
            if tool.process.wait():
                raise BrokerError(f"cannot format Kafka's storage: {tool.last_words()}")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()

    @property
    def _log(self) -> Path:
        return self._config.with_name("kafka.log")

    def start(self) -> None:
        """Start the broker, or restart it on the same data, and wait until it listens."""
        self.child = Child([*java_command(), "kafka.Kafka", self._config], self._log)
        try:
            self.child.wait_for_port(self._port)
        except BaseException:
            self.child.kill()
            raise


@cache
def java_command() -> tuple[str, ...]:
    """Return the command for Java with Kafka on its class path. The jars are fetched once."""
    java = shutil.which("java")
    banner = (
        subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    )
    version = re.search(r'version "(\d+)', banner)
    if not java or not version or int(version[1]) < _OLDEST_JAVA:
        raise BrokerError(
            f"Apache Kafka needs Java {_OLDEST_JAVA} or later on the PATH: install one, "
            "or try postsieve demo, which needs none"
        )
    log.info("finding Apache Kafka %s; the first time, some 45 MB are downloaded", VERSION)
    try:
        # jgo has no lock of its own, and a second process would take half-written files as whole.
        with FileLock(default_jgo_cache() / "postsieve.lock"):
            jars = jgo.build(_JARS).all_jars
    except (OSError, RuntimeError) as error:
        raise BrokerError(
            f"cannot fetch Apache Kafka from Maven Central ({type(error).__name__}): "
            "check the network, or try postsieve demo, which needs none"
        ) from None
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return java, "-Xmx1g", "-XX:+UseSerialGC", quiet, "-cp", os.pathsep.join(map(str, jars))
