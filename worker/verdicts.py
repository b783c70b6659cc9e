"""Posts and their scores to verdicts, by a policy. This runs for every post, so it is kept lean."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from itertools import count, repeat
from typing import Any

import numpy as np

from worker.policy import Policy, likeliest_category
from worker.records import UNKNOWN_LANGUAGE, Post, Target, Verdict, build_verdict
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import Probabilities


class VerdictWriter:
    def __init__(self, bundle: Bundle, policy: Policy) -> None:
        self._bundle = bundle
        self._policy = policy
        self._blank = lru_cache(maxsize=1024)(self._make_blank)

    def write(
        self,
        first: int,
        posts: list[Post],
        langs: list[str],
        outputs: Probabilities,
    ) -> tuple[list[Verdict], list[int]]:
        """The verdicts, and the rows of those that the model has still to give evidence for.

        A post with no id is given its row, counted from `first`.
        """
        hof, *others = np.stack([outputs.score, *outputs.scores.values()]).round(6).tolist()
        rows = zip(*others, strict=True) if others else repeat((), len(posts))
        named = map(dict, map(zip, repeat(list(outputs.scores)), rows))
        made_by = f"{self._bundle.id} {self._policy.id}"
        decide, blank, shows_all = self._policy.decide, self._blank, self._policy.shows_all
        verdicts, unexplained = [], []
        for row, post, lang, score, scores in zip(count(), posts, langs, hof, named):
            post_id, text, declared, author, created_at, meta, source = vars(post).values()
            if post_id is None:
                post_id = str(first + row)
            label, threshold, queues, reason, denied = decide(post_id, text, lang, score, scores)
            identity = f"{made_by} {declared or UNKNOWN_LANGUAGE} {len(post_id)} {post_id}{text}"
            fields = blank(lang).copy()
            fields["verdict_id"] = sha256(identity.encode()).hexdigest()[:32]
            fields["id"], fields["source"] = post_id, source
            fields["author"], fields["created_at"] = author, created_at
            fields["text"], fields["meta"] = (text, meta) if shows_all else self._policy.shown(post)
            fields["score"], fields["scores"], fields["threshold"] = score, scores, threshold
            fields["evidence"], fields["queues"], fields["reason"] = [*denied], [*queues], reason
            if label == "HOF":
                fields["flagged"], fields["label"] = True, label
                fields["category"], fields["target"] = likeliest_category(scores), _target(scores)
                if not denied:
                    unexplained.append(row)
            verdicts.append(build_verdict(fields))
        return verdicts, unexplained

    def _make_blank(self, lang: str) -> dict[str, Any]:
        """What every unflagged verdict in a language says."""
        trained_for = {tag.partition("-")[0] for tag in self._bundle.manifest.languages}
        known = trained_for and lang != UNKNOWN_LANGUAGE
        return dict.fromkeys(Verdict.model_fields) | {
            "schema_version": 1,
            "truncated": False,
            "lang": lang,
            "lang_supported": lang.partition("-")[0] in trained_for if known else None,
            "flagged": False,
            "label": "NOT",
            "model": self._bundle.id,
            "policy": self._policy.id,
        }


def _target(scores: Mapping[str, float]) -> Target | None:
    if "TIN" not in scores:
        return None
    return "TIN" if scores["TIN"] >= 0.5 else "UNT"
