"""Poll options and image descriptions, which are scored as part of their post."""

from collections.abc import Iterable
from typing import Any

from worker.inputs.records.fields import dig


def pop_texts(value: Any, *paths: str) -> list[str]:
    """Remove and return the strings at dotted paths, so that no copy is left for `meta`.

    A step of `*` stands for each item of a list.
    """
    texts = []
    for path in paths:
        *steps, name = path.split(".")
        parents = [value]
        for step in steps:
            if step == "*":
                parents = [item for each in parents if isinstance(each, list) for item in each]
            else:
                parents = [dig(each, step) for each in parents]
        texts += [each.pop(name) for each in parents if isinstance(dig(each, name), str)]
    return texts


def join_texts(text: Any, attached: Iterable[str]) -> Any:
    """Put each attached text on a line of its own below `text`, if that is a string."""
    return "\n".join(filter(None, [text, *attached])) if isinstance(text, str) else text
