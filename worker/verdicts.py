"""Build verdicts from posts and the model's probabilities. This code runs for every post."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

from worker.fingerprints import fingerprints
from worker.policy import Policy, Prediction, likeliest_category
from worker.records import UNKNOWN_LANGUAGE, Post, Target, Verdict, validate_verdict
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import Probabilities

_DECIMALS = 6


def predictions_of(
    first: int, posts: list[Post], languages: list[tuple[str, ...]], found: Probabilities
) -> list[Prediction]:
    """Split a batch's probabilities by post. A post with no id gets `first` plus its row."""
    ids = [post.id or str(row) for row, post in enumerate(posts, first)]
    score = found.score.round(_DECIMALS).tolist()
    fields = zip(ids, languages, score, _by_post(found.scores), _by_post(found.harms), strict=False)
    return list(map(Prediction._make, fields))


def _by_post(columns: Mapping[str, NDArray[np.float64]]) -> Iterable[dict[str, float]]:
    if not columns:
        return repeat({})
    rows = zip(*np.stack(list(columns.values())).round(_DECIMALS).tolist(), strict=True)
    return map(dict, map(zip, repeat(list(columns)), rows))


class VerdictWriter:
    """Applies a policy to one model's predictions."""

    def __init__(self, bundle: Bundle, policy: Policy) -> None:
        self._bundle = bundle
        self._policy = policy
        self._is_supported = lru_cache(maxsize=1024)(self._check_supported)

    def write(
        self, posts: list[Post], predictions: list[Prediction]
    ) -> tuple[list[Verdict], dict[str | None, list[int]]]:
        """Return the verdicts, and the rows for which the model has still to give evidence.

        Those rows are grouped by the harm that flagged them, or under None if their score did.
        """
        policy, model_id, policy_id = self._policy, self._bundle.id, self._policy.id
        decide, shows_all, is_supported = policy.decide, policy.shows_all, self._is_supported
        verdicts: list[Verdict] = []
        queued: list[int] = []
        unexplained: dict[str | None, list[int]] = defaultdict(list)
        for row, post, prediction in zip(count(), posts, predictions):
            post_id, languages, score, scores, harms = prediction
            text, declared, lang = post.text, post.lang or UNKNOWN_LANGUAGE, languages[0]
            label, threshold, queues, reason, by_score, harm, denied = decide(text, prediction)
            identity = f"{model_id} {policy_id} {declared} {len(post_id)} {post_id}{text}"
            fields = {
                "verdict_id": sha256(identity.encode()).hexdigest()[:32],
                "id": post_id,
                "text": text,
                "lang": lang,
                "lang_supported": is_supported(lang),
                "author": post.author,
                "created_at": post.created_at,
                "flagged": label == "HOF",
                "label": label,
                "score": score,
                "threshold": threshold,
                "category": likeliest_category(scores) if by_score else None,
                "target": _target(scores) if by_score else None,
                "scores": scores,
                "harms": harms,
                "evidence": denied,
                "queues": queues,
                "reason": reason,
                "model": model_id,
                "policy": policy_id,
                "source": post.source,
                "meta": post.meta,
            }
            if not shows_all:
                fields |= policy.shown(post)
            if reason:
                fields["sample_rate"] = policy.sample_rate(reason)
                queued.append(row)
                if label == "HOF" and not denied:
                    unexplained[harm].append(row)
            verdicts.append(validate_verdict(fields))
        if queued and policy.rules.verdicts.text:
            for row, found in zip(
                queued, fingerprints([posts[n].text for n in queued]), strict=True
            ):
                verdicts[row].fingerprint = found
        return verdicts, unexplained

    def _check_supported(self, lang: str) -> bool | None:
        trained_for = {tag.partition("-")[0] for tag in self._bundle.manifest.languages}
        if not trained_for or lang == UNKNOWN_LANGUAGE:
            return None
        return lang.partition("-")[0] in trained_for


def _target(scores: Mapping[str, float]) -> Target | None:
    if "TIN" not in scores:
        return None
    return "TIN" if scores["TIN"] >= 0.5 else "UNT"
