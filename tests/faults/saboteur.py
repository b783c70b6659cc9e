"""The real app, with faults that a test switches on by writing files in the worker's folder."""

import time
from contextlib import suppress
from pathlib import Path

from tests.faults import POISON
from worker.scorers.cbigru import CBiGRUScorer
from worker.stream.app import App, app_from_environment

_score, _publish = CBiGRUScorer.score, App._publish


def score(self, texts):
    for text in texts:
        if POISON in text or Path("model-broken").exists():
            raise RuntimeError(f"cannot score {text}")
    if len(texts) > 1:
        with suppress(FileNotFoundError):
            seconds = float(Path("model-slow").read_text())
            Path("model-slow").unlink()
            time.sleep(seconds)
    return _score(self, texts)


async def publish(self, chunk, outputs):
    if Path("ack-early").exists():
        self.consumer.ledger.confirm(chunk)
        await self.consumer.commit()
    await _publish(self, chunk, outputs)


CBiGRUScorer.score, App._publish = score, publish
app = app_from_environment()
