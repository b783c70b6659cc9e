"""The embedding path, with its Redis cache cold and warm, beside a plain transformers loop."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers.networks import PlainEncoder
from benchmarks.rig import mixed_posts
from benchmarks.speed.sheet import Sheet, timed
from worker.local.processes import LOOPBACK, free_port
from worker.local.redis import start_redis
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.embeddings.specs import HubSpec
from worker.settings import Settings

ENCODER, POSTS = "sentence-transformers/LaBSE", 256


def run(sheet: Sheet) -> None:
    texts = [post["text"][:500] for post in mixed_posts()[:POSTS]]
    sheet.heading("embedding with LaBSE")
    loop, found = PlainEncoder(ENCODER), []
    plain = timed(lambda some: found.append(loop.encode(list(some))), texts, POSTS)
    sheet.row("a plain transformers loop", plain)
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch, start_redis(Path(scratch), port):
        spec = HubSpec(model=ENCODER, precision="bfloat16")
        embedder = Embedder.load([spec], "none", Settings(redis_url=f"redis://{LOOPBACK}:{port}"))
        embedder.embed(["Good morning"])
        cold = sheet.row("cache cold", timed(embedder.embed, texts, POSTS, warm_up=False))
        warm = sheet.row("cache warm", timed(embedder.embed, texts * 20, POSTS))
        ours, exact = embedder.embed(texts), found[-1]
    alone = np.vstack([embedder.encoders[0].encode([text]) for text in texts[:32]])
    cosines = (ours * exact).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)
    sheet.target("embedding, cold, × a plain loop", plain.each / cold.each, 2.5)
    sheet.target("its lowest cosine to float32", cosines.min(), 0.99)
    sheet.target(
        "its largest change with the batch", abs(alone - ours[:32]).max(), 1e-5, at_most=True
    )
    sheet.target("embedding, warm, × cold (wall time)", warm.rate / cold.rate, 100)
