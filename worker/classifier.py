"""The one core: posts in, verdicts out. The stream, the command line and evaluation all call it."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from worker.errors import BadPostError, ModelError, Reason, printable
from worker.policy import Policy, likeliest_category, read_rules
from worker.records import UNKNOWN_LANGUAGE, Post, Target, Verdict
from worker.scorers import Scorer, load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.heads import probabilities
from worker.settings import Settings

log = logging.getLogger(__name__)

_PROBE = "Good morning. Guten Morgen. सुप्रभात।"


class Classifier:
    """Scores posts with one model. Calls block, and may come from several threads."""

    def __init__(self, bundle: Bundle, scorer: Scorer, policy: Policy) -> None:
        self.bundle = bundle
        self.policy = policy
        self._scorer = scorer
        self._languages = {_primary(tag) for tag in bundle.manifest.languages}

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
        if rules.tuned_for not in (None, bundle.id):
            stale = f"policy {rules.name} was tuned for {rules.tuned_for}, not {bundle.id}"
            log.warning("%s: run postsieve tune again", printable(stale))
        bound = Policy(rules, bundle.manifest, settings)
        return cls(bundle, load_scorer(bundle, settings), bound)

    def classify(self, posts: Iterable[str | Mapping[str, Any] | Post]) -> list[Verdict]:
        """One verdict a post, in order. A post with no id is given its index.

        Raises `BadPostError` for a post with no text, or one past a limit.
        """
        if isinstance(posts, str | Mapping | Post):
            raise TypeError("classify takes a list of posts: put this one in a list")
        batch = [post if isinstance(post, Post) else _as_post(post) for post in posts]
        if not batch:
            return []
        scores = self._score(self.policy.mask([post.text for post in batch]))
        rows = [dict(zip(scores, row, strict=True)) for row in _rows(scores.values())]
        return list(map(self._verdict, range(len(batch)), batch, rows))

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
            self._score([_PROBE])
        except Exception as error:
            raise ModelError(
                f"model {self.bundle.id} fails on ordinary text ({error!r}): "
                "check POSTSIEVE_MODEL, POSTSIEVE_DEVICE and free memory"
            ) from error

    def _score(self, texts: list[str]) -> dict[str, NDArray[np.float64]]:
        logits = self._scorer.logits(texts)
        if np.isnan(logits).any():
            raise ModelError("the model gave NaN for a score")
        manifest = self.bundle.manifest
        scores = probabilities(logits, manifest.heads, manifest.calibration)
        scores["HOF"][[not text or text.isspace() for text in texts]] = 0
        return scores

    def _verdict(self, index: int, post: Post, scores: dict[str, float]) -> Verdict:
        score = scores.pop("HOF")
        post_id = str(index) if post.id is None else post.id
        lang = post.lang or UNKNOWN_LANGUAGE
        label, threshold, queues, reason, denied = self.policy.decide(
            post_id, post.text, lang, score, scores
        )
        flagged = label == "HOF"
        text, meta = self.policy.shown(post)
        identity = f"{self.bundle.id} {self.policy.id} {lang} {len(post_id)} {post_id}{post.text}"
        known = lang != UNKNOWN_LANGUAGE and self._languages
        return Verdict(
            verdict_id=hashlib.sha256(identity.encode()).hexdigest()[:32],
            id=post_id,
            text=text,
            lang=lang,
            lang_supported=_primary(lang) in self._languages if known else None,
            author=post.author,
            created_at=post.created_at,
            flagged=flagged,
            label=label,
            score=score,
            threshold=threshold,
            category=likeliest_category(scores) if flagged else None,
            target=likeliest_target(scores) if flagged else None,
            scores=scores,
            evidence=list(denied),
            queues=list(queues),
            reason=reason,
            model=self.bundle.id,
            policy=self.policy.id,
            source=post.source,
            meta=meta,
        )


def likeliest_target(scores: Mapping[str, float]) -> Target | None:
    if "TIN" not in scores:
        return None
    return "TIN" if scores["TIN"] >= 0.5 else "UNT"


def _as_post(given: str | Mapping[str, Any]) -> Post:
    return Post.from_fields(given if isinstance(given, Mapping) else {"text": given})


def _rows(columns: Iterable[NDArray[np.float64]]) -> list[list[float]]:
    rows: list[list[float]] = np.column_stack(list(columns)).round(6).tolist()
    return rows


def _primary(tag: str) -> str:
    return tag.partition("-")[0]
