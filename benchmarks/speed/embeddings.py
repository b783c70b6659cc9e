"""The embedding path, with its Redis cache cold and warm, beside a plain transformers loop."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.peers.networks import PlainEncoder
from benchmarks.rig import ordinary_posts
from benchmarks.speed.cost import timed
from benchmarks.speed.sheet import Sheet
from worker.local.processes import LOOPBACK, free_port
from worker.local.redis import start_redis
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.embeddings.specs import HubSpec
from worker.settings import Settings

ENCODER = "sentence-transformers/LaBSE"


def run(sheet: Sheet) -> None:
    texts = [post["text"] for post in sheet.sample(ordinary_posts(), 128)]
    table = sheet.costs("embeddings", "LaBSE on ordinary posts")
    loop, found = PlainEncoder(ENCODER), []
    plain = timed(lambda some: found.append(loop.encode(list(some))), texts)
    table.add(plain, "a plain transformers loop")
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch, start_redis(Path(scratch), port):
        spec = HubSpec(model=ENCODER, precision="bfloat16")
        embedder = Embedder.load([spec], "none", Settings(redis_url=f"redis://{LOOPBACK}:{port}"))
        embedder.embed(["Good morning"])
        cold = table.add(timed(embedder.embed, texts, warm_up=False), "postsieve, cache cold")
        warm = table.add(timed(embedder.embed, texts * 20, len(texts)), "postsieve, cache warm")
        ours, exact = embedder.embed(texts), found[-1]
    sheet.ratio("embedding", "a plain transformers loop", "ordinary", plain.each / cold.each)
    sheet.ratio("embedding, cache warm", "cold, in wall time", "ordinary", warm.rate / cold.rate)

    alone = np.vstack([embedder.encoders[0].encode([text]) for text in texts[:16]])
    cosines = (ours * exact).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)
    header = "lowest cosine to float32", "largest difference between alone and in a batch"
    change = abs(alone - ours[:16]).max()
    sheet.table("vectors", *header).append([f"{cosines.min():.4f}", f"{change:.1g}"])
