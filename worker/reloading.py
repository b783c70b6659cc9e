"""Watch the policy file and the model's folder, and load them again when they change.

The files are polled. That works alike on a local disk, over NFS, and for a Kubernetes ConfigMap,
which is swapped by moving a symbolic link.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from worker import metrics
from worker.classifier import Classifier
from worker.errors import BrokerError, PostsieveError, printable
from worker.logs import error_location
from worker.memory import collect_frozen
from worker.scorers.manifest import MANIFEST
from worker.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
# Files are read once they have been still for this many polls, since a writer may be at work.
_STILL_POLLS = 4
# After this many more, a change that failed for the broker's sake is tried again, and the model
# that was replaced is no longer in use.
_LATER_POLLS = 20

_Stamp = tuple[int, ...] | None


class _Stamps(NamedTuple):
    """What changes whenever the files do."""

    policy: _Stamp
    model: dict[Path, _Stamp]


class Reloader:
    """Holds the classifier that the settings name, and replaces it when its files change.

    Making one loads the classifier. `problem` says why the files on disk are not the ones in use.
    """

    def __init__(self, settings: Settings) -> None:
        self.problem: str | None = None
        self._settings = settings
        # The stamps come first, so that a change during the load is not missed.
        self._loaded = self._seen = self._stamps()
        self.classifier = Classifier.load(settings=settings)
        self.classifier.check()
        self._polls_until_load: int | None = None
        self._polls_until_collection: int | None = None

    def watch(self, apply: Callable[[Classifier], None]) -> None:
        """Poll on a thread of its own, for as long as the process lives."""

        def run() -> None:
            while True:
                time.sleep(_POLL_SECONDS)
                self.poll(apply)

        threading.Thread(target=run, name="reloader", daemon=True).start()

    def poll(self, apply: Callable[[Classifier], None]) -> None:
        """Look at the files once, and give `apply` a new classifier if one is due.

        `apply` may refuse it, by raising a `PostsieveError` before it has changed anything.
        """
        if (stamps := self._stamps()) != self._seen:
            self._seen, self._polls_until_load = stamps, _STILL_POLLS
        elif self._polls_until_load:
            self._polls_until_load -= 1
            if not self._polls_until_load:
                self._reload(apply)
                self._polls_until_collection = _LATER_POLLS
        if self._polls_until_collection:
            self._polls_until_collection -= 1
            if not self._polls_until_collection:
                collect_frozen()

    def _reload(self, apply: Callable[[Classifier], None]) -> None:
        old = self.classifier
        try:
            new = self._load()
            if self._stamps() != self._seen:
                return  # The next poll sees the change, and waits again.
            if _name(new) != _name(old):
                apply(new)
                self.classifier = new
                metrics.RELOADS.labels("applied").inc()
                log.info("now using %s, in place of %s", _name(new), _name(old))
            elif self.problem:
                log.info("the files are sound again, and still give %s", _name(old))
        except PostsieveError as error:
            self._refuse(str(error))
            if isinstance(error, BrokerError):
                self._polls_until_load = _LATER_POLLS
        except Exception as error:  # A model's own libraries may raise anything.
            log.error("loading failed: %s", error_location(error))
            self._refuse(f"loading them raised {type(error).__name__}")
        else:
            self._loaded, self.problem = self._seen, None
            metrics.RELOAD_FAILING.set(0)

    def _load(self) -> Classifier:
        if self._seen.model == self._loaded.model:
            return self.classifier.with_policy(self._settings.policy, self._settings)
        classifier = Classifier.load(settings=self._settings)
        classifier.check()
        return classifier

    def _refuse(self, cause: str) -> None:
        self.problem = printable(cause)
        metrics.RELOADS.labels("refused").inc()
        metrics.RELOAD_FAILING.set(1)
        log.error("keeping %s, as the changed files fail: %s", _name(self.classifier), self.problem)

    def _stamps(self) -> _Stamps:
        policy, model = self._settings.policy, Path(self._settings.model).expanduser()
        # A folder with no manifest is not walked. It may be a large one of a shipped model's name.
        walked = os.walk(model) if _stamp(model / MANIFEST) else ()
        files = (Path(folder, name) for folder, _, names in walked for name in names)
        of_policy = _stamp(policy.expanduser()) if policy else None
        return _Stamps(of_policy, {file: _stamp(file) for file in files})


def _stamp(path: Path) -> _Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _name(classifier: Classifier) -> str:
    return printable(f"model {classifier.bundle.id} and policy {classifier.policy.id}")
