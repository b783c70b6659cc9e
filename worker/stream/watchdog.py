"""The two ways in which a worker ends itself: a failure, and a stall.

Both exit at once. Faust would restart a failed agent and carry on past its chunk, and an orderly
shutdown can hang on whatever failed. Nothing unconfirmed was committed, so nothing is lost.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from aiokafka.errors import KafkaError

from worker.errors import PostsieveError
from worker.logs import error_location

log = logging.getLogger(__name__)


@contextmanager
def failing_fast() -> Iterator[None]:
    """End the process, with one line that names the cause, if the block raises."""
    try:
        yield
    except PostsieveError as error:
        _exit(str(error))
    except KafkaError as error:
        _exit(f"Kafka answered {error}: check the broker's log and this user's ACLs")
    except Exception as error:
        _exit(error_location(error))


class Watchdog:
    """Ends the process if `feed` is not called for `timeout` seconds.

    It runs on a thread of its own, so it also catches a blocked event loop.
    """

    def __init__(self, timeout: float) -> None:
        self.seconds_unfed = 0
        self._timeout = timeout
        self._fed = False

    def start(self) -> None:
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def feed(self) -> None:
        self._fed = True

    def _watch(self) -> None:
        # Counting ticks, and not reading a clock, forgives a machine that was asleep.
        while self.seconds_unfed < self._timeout:
            time.sleep(1)
            if self._fed:
                self.seconds_unfed, self._fed = 0, False
            else:
                self.seconds_unfed += 1
        _exit(
            f"no progress for {self._timeout:g} s: check that the broker is up and has the topics, "
            "or raise POSTSIEVE_STALL_TIMEOUT if the model is that slow"
        )


def _exit(cause: str) -> NoReturn:
    log.critical("stopping, with no post lost: %s", cause)
    os._exit(1)
