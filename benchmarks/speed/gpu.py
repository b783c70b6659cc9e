"""The shipped C-BiGRU on a GPU, beside the padded network, each at several batch sizes."""

import numpy as np
import torch

from benchmarks.peers.padded import Padded
from benchmarks.rig import mixed_posts
from benchmarks.speed.cost import timed
from benchmarks.speed.sheet import Sheet
from worker import Classifier
from worker.scorers import load_scorer
from worker.settings import Settings

_BATCH_SIZES = 256, 1024, 4096, 16_384


def run(sheet: Sheet) -> None:
    if torch.cuda.is_available():
        measure(sheet, "cuda")
    else:
        print("There is no GPU here, so its tables are left as they are.")


def measure(sheet: Sheet, device: str) -> None:
    texts = [post["text"] for post in sheet.sample(mixed_posts(), 65_536)]
    table, model = sheet.costs("gpu", "mixed posts on a GPU", "batch"), "fast"
    padded = Padded(device)
    ids = padded.ids(texts)
    cpu, gpu = (Classifier.load(model, settings=Settings(device=d)) for d in ("cpu", device))
    score = load_scorer(gpu.bundle, Settings(device=device)).score
    peer, ours = "the paper's network, padded", f"`{model}`, score only"
    theirs, own = (
        max(table.add(timed(call, given, size), name, f"{size:,}").rate for size in _BATCH_SIZES)
        for name, call, given in ((peer, padded.score, ids), (ours, score, texts))
    )
    table.add(timed(gpu.classify, texts), f"`{model}`", "1,000")
    sheet.ratio(f"{ours}, on a GPU", f"{peer}, in wall time", "mixed", own / theirs)

    exact, halved = ([each.score for each in on.classify(texts)] for on in (cpu, gpu))
    furthest = abs(np.subtract(exact, halved)).max()
    sheet.table("gpu-scores", "largest difference from the CPU's score").append([f"{furthest:.4f}"])
