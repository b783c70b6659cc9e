"""What postsieve is measured against. Other people's packages get an environment of their own."""

import subprocess
import venv
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic_core import from_json, to_json

ROOT = Path(__file__).parents[2]
_PACKAGES = "alt-profanity-check==1.9.1", "quixstreams==3.28.1"


@cache
def peers_python() -> Path:
    folder = ROOT / "build" / "peers"
    if not (python := folder / "bin" / "python").exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES], check=True)
    return python


def alt_profanity_check(texts: Sequence[str]) -> tuple[list[float], float]:
    """Its scores, and the CPU seconds that they took."""
    command = [peers_python(), Path(__file__).with_name("alt_profanity.py")]
    ran = subprocess.run(command, input=to_json(texts), stdout=subprocess.PIPE, check=True)
    scores, seconds = from_json(ran.stdout)
    return scores, seconds
