"""The real worker with a scorer that costs nothing, so that only the stream's own cost is left."""

from collections.abc import Sequence

import numpy as np

from worker import classifier
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import output_width
from worker.scorers.scored import Scored
from worker.settings import Settings
from worker.stream.app import app_from_environment


class Constant:
    """Gives every text a logit so low that nothing is flagged."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._width = output_width(bundle.manifest.outputs)

    def score(self, texts: Sequence[str]) -> Scored:
        return Scored.of_whole_texts(texts, np.full((len(texts), self._width), -20, np.float32))


classifier.load_scorer = Constant
app = app_from_environment()
