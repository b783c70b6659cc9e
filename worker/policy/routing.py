"""`Policy`: a policy file's rules, bound to a model and to topics, deciding one post at a time."""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from worker.policy.binding import category_keys, check_model, queues_by_topic
from worker.policy.rules import Queue, Review, Rules
from worker.policy.terms import TermLists
from worker.policy.thresholds import Model, model_threshold, policy_threshold, prefixes
from worker.records import CATEGORIES, Category, Label, Post, QueueReason, Span
from worker.settings import Settings


class Prediction(NamedTuple):
    """What the model says of one post. The fields are the verdict's, but for `languages`."""

    id: str
    # The verdict's `lang`, and then every other language that the post may be in. The lowest of
    # their thresholds applies, so that an author gains nothing by declaring a language.
    languages: tuple[str, ...]
    score: float
    scores: Mapping[str, float]
    harms: Mapping[str, float]


class Ruling(NamedTuple):
    """What the policy does with one post."""

    label: Label
    threshold: float
    queues: tuple[str, ...]
    reason: QueueReason | None
    by_score: bool = False  # Whether the score flags the post, with or without a deny term.
    harm: str | None = None  # The harm that flagged the post, if the reason is `harm`.
    evidence: tuple[Span, ...] = ()  # Where the deny terms are.


class _Route(NamedTuple):
    """Everything that depends only on a post's languages and category, worked out once."""

    threshold: float
    near_miss_from: float
    tolerated: Mapping[str, float]  # The probability from which each harm counts as present.
    untolerated: Mapping[str, float]
    queues: Mapping[str, Queue]
    passed: Ruling


def likeliest_category(scores: Mapping[str, float]) -> Category | None:
    """Return the likeliest of HATE, OFFN and PRFN, or None if the model has no categories."""
    return max(CATEGORIES, key=scores.__getitem__) if scores.keys() >= {*CATEGORIES} else None


class Policy:
    """Decides posts' labels and queues. Any thread may call it."""

    def __init__(self, rules: Rules, model: Model, settings: Settings) -> None:
        """Raises `SettingsError` if the rules do not fit this model or these topics."""
        self.rules = rules
        self._model, self._settings = model, settings
        self._queues = queues_by_topic(rules, settings)
        check_model(rules, model)
        self._by_category = any(category_keys(rules))
        local = {tag: table.deny for tag, table in rules.terms.languages.items()}
        self._terms = TermLists(rules.terms.allow, rules.terms.deny, local)
        self._denies = any([rules.terms.deny, *local.values()])
        self._flagged_harms = rules.harms.flag
        self._audited_below = round(rules.review.audit * 2**64)
        shown = rules.verdicts
        self.shows_all = shown.text and shown.author and shown.meta is None
        self._route = lru_cache(maxsize=1024)(self._make_route)
        reviews = [settings.review_topic] if rules.review != Review() else []
        self.topics = (settings.flagged_topic, *reviews, *self._queues)
        self.id = f"{rules.name}@{self._digest()}"

    def with_rules(self, **changes: Any) -> "Policy":
        """Return the policy for the same model and topics, with these fields of `Rules` changed."""
        return Policy(self.rules.model_copy(update=changes), self._model, self._settings)

    def mask(self, texts: list[str]) -> list[str]:
        """Return the texts that the model is to score, with spaces in place of allowed terms."""
        return list(map(self._terms.masked, texts)) if self.rules.terms.allow else texts

    def decide(self, text: str, prediction: Prediction) -> Ruling:
        """Decide one post. `text` is the post's own, and not the masked one."""
        post_id, languages, score, scores, harms = prediction
        category = likeliest_category(scores) if self._by_category else None
        threshold, near_miss_from, tolerated, untolerated, queues, passed = self._route(
            languages, category
        )
        excused = tolerated and _reached(harms, tolerated) and not _reached(harms, untolerated)
        by_score = score >= threshold and not excused
        reason: QueueReason
        harm: str | None = None
        if evidence := self._terms.denied(text, languages) if self._denies and text else ():
            reason = "deny_term"
        elif by_score:
            reason = "score"
        elif self._flagged_harms and (reached := _reached(harms, self._flagged_harms)):
            reason, harm = "harm", max(sorted(reached), key=harms.__getitem__)
        elif score >= near_miss_from and not excused:
            reason = "near_miss"
        elif self._audited_below and _audit_hash(post_id) < self._audited_below:
            reason = "audit"
        else:
            return passed
        flagged = reason not in ("near_miss", "audit")
        topics = [self._settings.flagged_topic if flagged else self._settings.review_topic]
        for topic, queue in queues.items():
            if (
                reason in queue.reasons
                and score >= queue.min_score
                and (not queue.harms or _reached(harms, queue.harms))
                # A post that only a term or a harm flagged has no category.
                and (not queue.categories or by_score or not flagged)
            ):
                topics.append(topic)
        label: Label = "HOF" if flagged else "NOT"
        return Ruling(label, threshold, tuple(topics), reason, by_score, harm, evidence)

    def sample_rate(self, reason: QueueReason) -> float:
        """Return the chance that a post like one that was queued for `reason` reaches a queue."""
        return self.rules.review.audit if reason == "audit" else 1.0

    def shown(self, post: Post) -> dict[str, Any]:
        """Return a verdict's `text`, `author` and `meta`, where `shows_all` is false."""
        wanted = self.rules.verdicts
        return {
            "text": post.text if wanted.text else None,
            "author": post.author if wanted.author else None,
            "meta": {name: post.meta[name] for name in wanted.meta or () if name in post.meta},
        }

    def _make_route(self, languages: tuple[str, ...], category: Category | None) -> _Route:
        threshold = min(
            policy_threshold(self.rules.thresholds, lang, category)
            or model_threshold(self._model.outputs[0], lang)
            for lang in languages
        )
        band = self.rules.review.band
        # Rounded, or 0.8 - 0.1 would leave out a score of 0.7.
        near_miss_from = round(threshold - band, 9) if band else threshold
        tolerated, untolerated = {}, {}
        for output in self._model.outputs:
            # Of each harm's thresholds, take the one that excuses the fewest posts.
            thresholds = [model_threshold(output, lang) for lang in languages]
            if output.name in self.rules.harms.tolerate:
                tolerated[output.name] = max(thresholds)
            elif output.name in self._model.harms:
                untolerated[output.name] = min(thresholds)
        queues = {
            topic: queue
            for topic, queue in self._queues.items()
            if (not queue.categories or category in queue.categories)
            and (not queue.languages or set(queue.languages).intersection(prefixes(languages[0])))
        }
        passed = Ruling("NOT", threshold, (), None)
        return _Route(threshold, near_miss_from, tolerated, untolerated, queues, passed)

    def _digest(self) -> str:
        """Hash what the rules do, and not how they are written. `verdict_id` depends on it."""
        rest = self.rules.model_dump(exclude_defaults=True, exclude={"name", "tuned_for"})
        default, score = self.rules.thresholds.default, self._model.outputs[0]
        if not default and score.language_thresholds:
            rest["model"] = score.language_thresholds
        parts = [str(default or score.threshold), *sorted(self.topics)]
        if rest:
            parts.append(json.dumps(rest, sort_keys=True))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:6]


def _reached(harms: Mapping[str, float], thresholds: Mapping[str, float]) -> list[str]:
    """Return the names of the harms that are at or over their `thresholds`."""
    return [name for name, threshold in thresholds.items() if harms[name] >= threshold]


def _audit_hash(post_id: str) -> int:
    return int.from_bytes(hashlib.sha256(post_id.encode()).digest()[:8])
