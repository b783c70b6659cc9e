"""The one core: posts in, verdicts out. The stream, the command line and evaluation all call it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from worker.errors import BadPostError, ModelError, Reason, printable
from worker.policy import Policy, read_rules
from worker.records import UNKNOWN_LANGUAGE, Post, Verdict
from worker.scorers import lanes_for, load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.language import LanguageDetector
from worker.scorers.manifest import LANGUAGES
from worker.scorers.outputs import Probabilities, probabilities
from worker.scorers.scored import Scored, Scorer
from worker.settings import Settings
from worker.text import Revealer
from worker.verdicts import VerdictWriter

log = logging.getLogger(__name__)

# Platforms declare both scripts as `hi`, and a model may have a threshold for each.
_HINDI, _ROMANISED = "hi", "hi-Latn"
_SLICE = 250  # posts, where several threads share a batch
_PROBE = "Good morning. Guten Morgen. सुप्रभात।"


class Classifier:
    """Scores posts with one model. Calls block, and may come from several threads."""

    def __init__(self, bundle: Bundle, scorer: Scorer, policy: Policy, *, lanes: int = 1) -> None:
        self.bundle = bundle
        self.policy = policy
        self._scorer = scorer
        self._lanes = lanes
        self._detector = LanguageDetector(bundle.read(LANGUAGES), bundle.manifest.preprocessing)
        self._reveal = Revealer(self._detector)
        self._writer = VerdictWriter(bundle, policy)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        policy: str | Path | None = None,
        settings: Settings | None = None,
    ) -> Self:
        """Load a shipped model by name, or a bundle's folder, and a policy file.

        By default, they are `POSTSIEVE_MODEL` and `POSTSIEVE_POLICY`.
        """
        settings = settings or Settings.load()
        bundle = Bundle.open(model or settings.model)
        rules = read_rules(Path(policy) if policy else settings.policy)
        if rules.tuned_for and not bundle.is_known_as(rules.tuned_for):
            stale = f"policy {rules.name} was tuned for {rules.tuned_for}, not {bundle.id}"
            log.warning("%s, so its thresholds may be off", printable(stale))
        bound = Policy(rules, bundle.manifest, settings)
        return cls(bundle, load_scorer(bundle, settings), bound, lanes=lanes_for(bundle, settings))

    def classify(self, posts: Iterable[str | Mapping[str, Any] | Post]) -> list[Verdict]:
        """One verdict a post, in order. A post with no id is given its index.

        Raises `BadPostError` for a post with no text, or one past a limit.
        """
        if isinstance(posts, str | Mapping | Post):
            raise TypeError("classify takes a list of posts: put this one in a list")
        batch = [post if isinstance(post, Post) else _as_post(post) for post in posts]
        if self._lanes == 1 or len(batch) < 2 * _SLICE:
            return self._classify(0, batch) if batch else []
        firsts = range(0, len(batch), _SLICE)
        # A pool for each call, so that no caller queues behind another.
        with ThreadPoolExecutor(self._lanes, "classifier") as pool:
            slices = pool.map(self._classify, firsts, (batch[n : n + _SLICE] for n in firsts))
            return list(chain.from_iterable(slices))

    def classify_each(self, posts: Sequence[Post]) -> list[Verdict | BadPostError]:
        """Like `classify`, but a post that makes the model raise costs only its own verdict.

        Each post is tried twice. Raises `ModelError` if the model fails on ordinary text too.
        """
        for _ in range(2 if len(posts) == 1 else 1):
            try:
                return list(self.classify(posts))
            except Exception as error:  # Whatever a model raises; its message may quote the post.
                cause = type(error).__name__
        self.check()
        if len(posts) == 1:
            return [BadPostError(Reason.MODEL_ERROR, f"the model raised {cause} on this post")]
        half = len(posts) // 2
        return self.classify_each(posts[:half]) + self.classify_each(posts[half:])

    def check(self) -> None:
        """Raise `ModelError` unless the model scores ordinary text. Also warms the model up."""
        try:
            scored, _ = self._score([_PROBE])
            self._languages_of([Post(text=_PROBE)], [_PROBE], scored)
        except Exception as error:
            raise ModelError(
                f"model {self.bundle.id} fails on ordinary text ({error!r}): "
                "check POSTSIEVE_MODEL, POSTSIEVE_DEVICE and free memory"
            ) from error

    def _classify(self, first: int, batch: list[Post]) -> list[Verdict]:
        texts = self.policy.mask([post.text for post in batch])
        scored, scores = self._score(texts)
        langs = self._languages_of(batch, texts, scored)
        calibration = self.bundle.manifest.calibration
        verdicts, unexplained = self._writer.write(first, batch, langs, scores)
        if unexplained:
            floors = calibration.logits([verdicts[row].threshold for row in unexplained])
            found = scored.explain(np.array(unexplained), floors)
            for row, spans in zip(unexplained, found, strict=True):
                verdicts[row].evidence.extend(spans)
        return verdicts

    def _score(self, texts: list[str]) -> tuple[Scored, Probabilities]:
        scored = self._scorer.score(self._reveal(texts) if self.bundle.manifest.reveals else texts)
        if np.isnan(scored.logits).any():
            raise ModelError("the model gave NaN for a score")
        return scored, probabilities(scored.logits, self.bundle.manifest.outputs)

    def _languages_of(self, posts: list[Post], texts: list[str], scored: Scored) -> list[str]:
        declared = [post.lang or UNKNOWN_LANGUAGE for post in posts]
        if {UNKNOWN_LANGUAGE, _HINDI}.isdisjoint(declared):
            return declared
        detected = self._detector.detect(texts, scored.words)
        pairs = zip(declared, detected, strict=True)
        return [
            found if given == UNKNOWN_LANGUAGE or (given, found) == (_HINDI, _ROMANISED) else given
            for given, found in pairs
        ]


def _as_post(given: str | Mapping[str, Any]) -> Post:
    return Post.from_fields(given if isinstance(given, Mapping) else {"text": given})
