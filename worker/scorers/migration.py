"""Read a bundle of format 1 as one of format 2. No other module knows the older format.

Format 1 named HASOC's sub-tasks as `heads`, and left the language table to the program.
The bundle's folder is never changed.
"""

import hashlib
from pathlib import Path
from typing import Any

from worker.scorers.hasoc import HEADS
from worker.scorers.manifest import LANGUAGES, booster_file


def migrate(
    stored: dict[str, Any], folder: Path, retired: Path
) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the manifest in format 2, and the paths of the files that it names differently.

    `retired` is the folder that has the language table which all bundles of format 1 shared.
    Raises `KeyError`, `TypeError` or `ValueError` if `stored` is damaged.
    """
    fields: dict[str, Any] = stored | {"format_version": 2}
    heads = [head for head in HEADS if head in stored["heads"]]
    del fields["heads"]

    hof, *children = (HEADS[head].model_dump(exclude_defaults=True) for head in heads)
    hof["calibration"], hof["threshold"] = fields.pop("calibration"), fields.pop("threshold")
    hof["language_thresholds"] = fields.pop("language_thresholds", {})
    fields["outputs"] = [hof, *children]

    fields["parts"] = {"window": fields.pop("window"), "sentences": True}
    if fields["kind"] not in ("cbigru", "linear"):
        fields["parts"]["run"] = 2

    checksums = fields["checksums"] = dict(stored["checksums"])
    paths = {LANGUAGES: retired / LANGUAGES}
    checksums[LANGUAGES] = hashlib.sha256(paths[LANGUAGES].read_bytes()).hexdigest()
    for position, head in enumerate(heads):
        if (name := f"head-{head}.txt") in checksums:
            checksums[booster_file(position)] = checksums.pop(name)
            paths[booster_file(position)] = folder / name
    return fields, paths
