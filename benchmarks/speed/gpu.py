"""C-BiGRU on a GPU, text to score, beside the padded network at its best batch size."""

import numpy as np
import torch

from benchmarks.peers.padded import Padded
from benchmarks.rig import mixed_posts
from benchmarks.speed.sheet import Sheet, timed
from worker import Classifier
from worker.scorers import load_scorer
from worker.settings import Settings


def run(sheet: Sheet) -> None:
    if not torch.cuda.is_available():
        print("\nThere is no GPU here, so its rows are left out.")
        return
    measure(sheet, "cuda", [post["text"] for post in mixed_posts()], (256, 1024, 4096, 16_384))


def measure(sheet: Sheet, device: str, texts: list[str], sizes: tuple[int, ...]) -> None:
    sheet.heading("on a GPU")
    padded = Padded(device)
    ids = padded.ids(texts)
    cpu, gpu = (Classifier.load("default", settings=Settings(device=d)) for d in ("cpu", device))
    score = load_scorer(gpu.bundle, Settings(device=device)).score
    peer = max(sheet.row(f"padded, batch {n}", timed(padded.score, ids, n)).rate for n in sizes)
    ours = max(sheet.row(f"text to score, batch {n}", timed(score, texts, n)).rate for n in sizes)
    sheet.row("`Classifier.classify`, batch 1,000", timed(gpu.classify, texts, 1000))
    exact, halved = ([each.score for each in on.classify(texts)] for on in (cpu, gpu))
    sheet.target("GPU, × the padded network", ours / peer, 3)
    sheet.target(
        "GPU, furthest from the CPU", abs(np.subtract(exact, halved)).max(), 0.01, at_most=True
    )
