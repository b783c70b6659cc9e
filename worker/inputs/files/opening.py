"""Open a file or standard input as a stream of bytes, with a progress bar if one is wanted."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

_PROGRESS_DELAY_SECONDS = 1.0


@contextmanager
def open_bytes(path: Path | None, *, progress: bool) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input if `path` is None. Standard input is left open."""
    with ExitStack() as stack:
        source = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        report = None
        if progress and sys.stderr.isatty():
            from tqdm import tqdm

            bar = tqdm(
                desc=path.name if path else None,
                total=(path.stat().st_size or None) if path else None,
                unit="B",
                unit_scale=True,
                delay=_PROGRESS_DELAY_SECONDS,
                leave=False,
            )
            report = stack.enter_context(bar).update
        yield io.BufferedReader(_Reporting(cast(io.BufferedIOBase, source), report))


class _Reporting(io.RawIOBase):
    """Reads what a stream has ready, and reports how much that was."""

    def __init__(self, source: io.BufferedIOBase, report: Callable[[int], object] | None) -> None:
        self._source = source
        self._report = report

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read1(len(buffer))
        buffer[: len(data)] = data
        if self._report:
            self._report(len(data))
        return len(data)
