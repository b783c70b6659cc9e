"""Child processes that do not outlive their parent."""

import ctypes
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from worker.errors import BrokerError

LOOPBACK = "127.0.0.1"
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class Child:
    """Runs in its own session, so Ctrl-C reaches only the parent, which stops it in good order.

    On Linux it also dies if the thread that started it does, even by `kill -9`.
    """

    def __init__(
        self, command: Sequence[str | Path], log: Path, *, env: Mapping[str, str] | None = None
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                cwd=log.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=_prctl and (lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)),
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def last_words(self) -> str:
        lines = [line for line in self.output().splitlines() if not line.startswith("\t")]
        return lines[-1] if lines else "it said nothing"

    def stop(self, timeout: float = 60) -> int:
        """Ask it to end, and give its exit status."""
        self.process.terminate()
        return self.process.wait(timeout)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_for_port(self, port: int, timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not is_listening(port):
            if not self.running or time.monotonic() > deadline:
                raise BrokerError(f"{self.log.stem} did not start: {self.last_words()}")
            time.sleep(0.1)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
