"""The real worker, as a child process."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import SecretStr

from worker.local.processes import Child
from worker.settings import PREFIX, Settings


def start_worker(
    settings: Settings, log: Path, *, app: str = "worker", options: Sequence[str] = ()
) -> Child:
    """A worker with exactly these settings, whatever the environment and `.env` say."""
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(PREFIX)}
    for name, value in settings.model_dump(exclude_defaults=True).items():
        if isinstance(value, Path):
            value = value.expanduser().resolve()
        env[PREFIX + name.upper()] = (
            value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        )
    return Child([sys.executable, "-m", "faust", "-A", app, "worker", *options], log, env=env)


def web_url(server: Child) -> str | None:
    """Where a worker or `postsieve serve` says that it serves HTTP; None until it has."""
    found = re.search(r'serving (http://[^\s"]+)["\s]', server.output())
    return found[1] if found else None
