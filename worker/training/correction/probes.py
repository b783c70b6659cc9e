"""Probes: plainly harmless and plainly abusive posts, which a model should go on getting right.

They are model-written, and nothing is fitted to them.
"""

from importlib.resources import files

import numpy as np

from worker.scorers.hasoc import HOF
from worker.training.dataset import Dataset


def read_probes() -> Dataset:
    lines = files(__package__).joinpath("probes.tsv").read_text("utf-8").splitlines()
    langs, labels, texts = np.array([line.split("\t") for line in lines], object).T
    ones, every = np.ones(len(lines), np.float32), np.ones(len(lines), bool)
    targets = {HOF.name: (labels == "HOF").astype(np.float32)[:, None]}
    return Dataset(texts, langs, ones, every, ones, every, targets)
