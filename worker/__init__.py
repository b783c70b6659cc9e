"""postsieve: hate, offence and profanity scores for streams of posts.

`faust -A worker worker` finds `app` here. Everything loads on first use, so that a command which
needs no model or no Faust pays for neither.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worker.classifier import Classifier
    from worker.records import Post, Verdict

__all__ = ["Classifier", "Post", "Verdict"]

_HOMES = {"Classifier": "worker.classifier", "Post": "worker.records", "Verdict": "worker.records"}


def __getattr__(name: str) -> Any:
    if name == "app":
        found = import_module("worker.stream.app").app_from_environment()
    elif name in _HOMES:
        found = getattr(import_module(_HOMES[name]), name)
    else:
        raise AttributeError(f"module 'worker' has no attribute {name!r}")
    globals()[name] = found
    return found
