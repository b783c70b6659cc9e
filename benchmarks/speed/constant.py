"""The real worker with a scorer that costs nothing: what is left is the stream's own cost."""

from collections.abc import Sequence

import numpy as np

from worker import classifier
from worker.scorers.scored import Scored
from worker.stream.app import app_from_environment


class Constant:
    def score(self, texts: Sequence[str]) -> Scored:
        return Scored.of_whole_texts(texts, np.full((len(texts), 4), -9, np.float32))


classifier.load_scorer = lambda *_: Constant()
app = app_from_environment()
