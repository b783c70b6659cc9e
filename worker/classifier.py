"""`Classifier` turns posts into verdicts for the stream, HTTP, the commands and evaluation."""

import copy
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from worker.errors import BadPostError, ModelError, Reason, printable
from worker.logs import error_location
from worker.policy import Policy, Prediction, read_rules
from worker.records import UNKNOWN_LANGUAGE, Post, Verdict
from worker.scorers import lanes_for, load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.language import LanguageDetector
from worker.scorers.manifest import LANGUAGES
from worker.scorers.outputs import columns, probabilities
from worker.scorers.scored import Scored, Scorer
from worker.settings import Settings
from worker.text import Revealer
from worker.verdicts import VerdictWriter, predictions_of

log = logging.getLogger(__name__)

T = TypeVar("T")

# Platforms declare both scripts as `hi`, and a model may have a threshold for each.
_HINDI, _ROMANISED = "hi", "hi-Latn"
_SLICE = 250  # posts, where several threads share a batch
_SUSPECT = 0.3  # From this score on, the language of a post's worst part counts too.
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
        bound = _read_policy(policy, bundle, settings)
        return cls(bundle, load_scorer(bundle, settings), bound, lanes=lanes_for(bundle, settings))

    def with_policy(self, policy: str | Path | None, settings: Settings) -> Self:
        """Return a classifier that shares this one's loaded model, and reads a policy file anew."""
        changed = copy.copy(self)
        changed.policy = _read_policy(policy, self.bundle, settings)
        changed._writer = VerdictWriter(self.bundle, changed.policy)
        return changed

    def classify(self, posts: Iterable[str | Mapping[str, Any] | Post]) -> list[Verdict]:
        """Return one verdict for each post, in order. A post with no id is given its index.

        Raises `BadPostError` for a post with no text, or one past a limit.
        """
        if isinstance(posts, str | Mapping | Post):
            raise TypeError("classify takes a list of posts: put this one in a list")
        batch = [post if isinstance(post, Post) else _as_post(post) for post in posts]
        return self._in_slices(self._classify, batch)

    def classify_each(self, posts: Sequence[Post]) -> list[Verdict | BadPostError]:
        """Like `classify`, but a post on which the model raises twice gets a `BadPostError`.

        Raises `ModelError` if the model fails on ordinary text too. A failure in the policy or in
        finding evidence is no fault of the post, and is raised as it is.
        """
        return self._in_slices(self._classify_each, list(posts))

    def predict(self, posts: Sequence[Post]) -> list[Prediction]:
        """Return what the policy is told of each post, so that other policies can be tried."""
        return self._in_slices(lambda first, batch: self._predict(first, batch)[1], list(posts))

    def check(self) -> None:
        """Raise `ModelError` unless the model scores ordinary text. This also warms it up."""
        try:
            self._predict(0, [Post(text=_PROBE)])
        except Exception as error:
            raise ModelError(
                f"model {self.bundle.id} fails on ordinary text ({error!r}): "
                "check POSTSIEVE_MODEL, POSTSIEVE_DEVICE and free memory"
            ) from error

    def _in_slices(self, work: Callable[[int, list[Post]], list[T]], posts: list[Post]) -> list[T]:
        """Share a batch among threads. `work` is given a slice's first index, and its posts."""
        if self._lanes == 1 or len(posts) < 2 * _SLICE:
            return work(0, posts) if posts else []
        firsts = range(0, len(posts), _SLICE)
        # A pool for each call, so that no caller queues behind another.
        with ThreadPoolExecutor(self._lanes, "classifier") as pool:
            slices = pool.map(work, firsts, (posts[n : n + _SLICE] for n in firsts))
            return list(chain.from_iterable(slices))

    def _classify(self, first: int, posts: list[Post]) -> list[Verdict]:
        return self._verdicts(posts, *self._predict(first, posts))

    def _classify_each(self, first: int, posts: list[Post]) -> list[Verdict | BadPostError]:
        """Halve a batch on which the model raises, until the posts at fault stand alone."""
        texts = self.policy.mask([post.text for post in posts])
        for _ in range(2 if len(posts) == 1 else 1):
            try:
                scored, predictions = self._run_model(first, posts, texts)
            except Exception as error:  # A model may raise anything.
                cause, location = type(error).__name__, error_location(error)
            else:
                return list(self._verdicts(posts, scored, predictions))
        self.check()
        if len(posts) == 1:
            log.warning("the model raised on one post: %s", location)
            return [BadPostError(Reason.MODEL_ERROR, f"the model raised {cause} on this post")]
        half = len(posts) // 2
        return self._classify_each(first, posts[:half]) + self._classify_each(
            first + half, posts[half:]
        )

    def _predict(self, first: int, posts: list[Post]) -> tuple[Scored, list[Prediction]]:
        return self._run_model(first, posts, self.policy.mask([post.text for post in posts]))

    def _run_model(
        self, first: int, posts: list[Post], texts: list[str]
    ) -> tuple[Scored, list[Prediction]]:
        """Score `texts`, which are the posts' texts without the allowed terms."""
        scored = self._scorer.score(self._reveal(texts) if self.bundle.manifest.reveals else texts)
        if np.isnan(scored.logits).any():
            raise ModelError("the model gave NaN for a score")
        found = probabilities(scored.logits, self.bundle.manifest.outputs)
        detected = self._detector.detect(texts, scored.words)
        languages = list(map(_languages, (post.lang for post in posts), detected))
        # Padding in another language must not choose the threshold for the part that is abusive.
        suspect = np.flatnonzero(found.score >= _SUSPECT)
        worst = zip(suspect.tolist(), scored.worst_passages(suspect), strict=True)
        parts = {row: part for row, part in worst if len(part) < len(texts[row])}
        for row, lang in zip(parts, self._detector.detect(list(parts.values())), strict=True):
            if lang != UNKNOWN_LANGUAGE and lang not in languages[row]:
                languages[row] += (lang,)
        return scored, predictions_of(first, posts, languages, found)

    def _verdicts(
        self, posts: list[Post], scored: Scored, predictions: list[Prediction]
    ) -> list[Verdict]:
        """Apply the policy, and find each flag's evidence in the output that raised it."""
        verdicts, unexplained = self._writer.write(posts, predictions)
        outputs = self.bundle.manifest.outputs
        for harm, rows in unexplained.items():
            if harm is None:
                output, thresholds = outputs[0], [verdicts[row].threshold for row in rows]
            else:
                output = next(each for each in outputs if each.name == harm)
                thresholds = [self.policy.rules.harms.flag[harm]] * len(rows)
            floors, column = output.calibration.logits(thresholds), columns(outputs)[output.name]
            found = scored.explain(np.array(rows), floors, column.start)
            for row, spans in zip(rows, found, strict=True):
                verdicts[row].evidence.extend(spans)
        return verdicts


def _read_policy(path: str | Path | None, bundle: Bundle, settings: Settings) -> Policy:
    rules = read_rules(Path(path) if path else settings.policy)
    if rules.tuned_for and not bundle.is_known_as(rules.tuned_for):
        stale = f"policy {rules.name} was tuned for {rules.tuned_for}, not {bundle.id}"
        log.warning("%s, so its thresholds may be off", printable(stale))
    return Policy(rules, bundle.manifest, settings)


def _languages(declared: str | None, detected: str) -> tuple[str, ...]:
    """Return the verdict's `lang`, followed by the detected language if that is another."""
    if declared is None or declared in (detected, UNKNOWN_LANGUAGE):
        return (detected,)
    return (detected,) if (declared, detected) == (_HINDI, _ROMANISED) else (declared, detected)


def _as_post(given: str | Mapping[str, Any]) -> Post:
    return Post.from_fields(given if isinstance(given, Mapping) else {"text": given})
