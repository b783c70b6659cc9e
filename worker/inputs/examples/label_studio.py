"""Read the answers in Label Studio's JSON export, where a task lists each of its annotations."""

from collections import defaultdict
from typing import Any


class Votes(list[Any]):
    """The answers that several labellers gave to one question about one post."""


def collect_votes(annotations: list[Any]) -> dict[str, Votes]:
    """Return the choices made under each control's name. Skipped annotations do not count."""
    votes: dict[str, Votes] = defaultdict(Votes)
    for annotation in annotations:
        match annotation:
            case {"result": list(results)} if not annotation.get("was_cancelled"):
                for result in results:
                    match result:
                        case {"from_name": str(name), "value": {"choices": list(choices)}}:
                            votes[name].append(choices[0] if len(choices) == 1 else choices)
    return votes
