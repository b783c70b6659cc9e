"""A policy's rules, bound to a model and to topics, deciding one post at a time."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from worker.errors import SettingsError
from worker.policy.rules import FLAGGING, Queue, Reason, Review, Rules
from worker.policy.terms import TermLists
from worker.policy.thresholds import Model, model_threshold, own_threshold, prefixes
from worker.records import CATEGORIES, Category, Label, Post, Span
from worker.settings import PREFIX, Settings

_LONGEST_TOPIC = 249


class Decision(NamedTuple):
    """`evidence` is where the deny terms are."""

    label: Label
    threshold: float
    queues: tuple[str, ...]
    reason: Reason | None
    evidence: tuple[Span, ...] = ()


class _Lane(NamedTuple):
    """Everything that depends only on a post's language and category, worked out once."""

    threshold: float
    near: float
    decisions: Mapping[Reason | None, Decision]
    queues: Mapping[str, Queue]


def likeliest_category(scores: Mapping[str, float]) -> Category | None:
    return max(CATEGORIES, key=scores.__getitem__) if "HATE" in scores else None


class Policy:
    """Any thread may call it. A rule that is not used costs a post nothing."""

    def __init__(self, rules: Rules, model: Model, settings: Settings) -> None:
        """Raises `SettingsError` if the rules do not fit this model or these topics."""
        self.rules = rules
        self._model = model
        self._flagged, self._review = settings.flagged_topic, settings.review_topic
        self._queues = _queues_by_topic(rules, settings)
        by_category = next(_category_keys(rules), None)
        if by_category and "B" not in model.heads:
            raise SettingsError(
                f"policy {rules.name}: '{by_category}' needs categories, which this model does "
                "not give: remove the key, or use another model"
            )
        self._by_category = bool(by_category)
        self._terms = TermLists(rules.terms.allow, rules.terms.deny)
        self._denies = bool(rules.terms.deny)
        self._audited_below = round(rules.review.audit * 2**64)
        self.shows_all = rules.verdicts.text and rules.verdicts.meta is None
        self._lane = lru_cache(maxsize=1024)(self._make_lane)
        reviews = [self._review] if rules.review != Review() else []
        self.topics = (self._flagged, *reviews, *self._queues)
        self.id = f"{rules.name}@{self._digest()}"

    def mask(self, texts: list[str]) -> list[str]:
        """What the model is to score: the texts, at their own lengths, less the allowed terms."""
        return list(map(self._terms.masked, texts)) if self.rules.terms.allow else texts

    def decide(
        self, post_id: str, text: str, lang: str, score: float, scores: Mapping[str, float]
    ) -> Decision:
        """`text` is the post's own, not masked; `scores` are those of sub-tasks B and C."""
        category = likeliest_category(scores) if self._by_category else None
        threshold, near, decisions, queues = self._lane(lang, category)
        if self._denies and (evidence := self._terms.denied(text)):
            decision = decisions["deny_term"]._replace(evidence=evidence)
        elif score >= threshold:
            decision = decisions["score"]
        elif score >= near:
            decision = decisions["near_miss"]
        elif self._audited_below and _lot(post_id) < self._audited_below:
            decision = decisions["audit"]
        else:
            return decisions[None]
        if not queues:
            return decision
        further = (
            topic
            for topic, queue in queues.items()
            if decision.reason in queue.reasons and score >= queue.min_score
        )
        return decision._replace(queues=(*decision.queues, *further))

    def shown(self, post: Post) -> tuple[str | None, dict[str, Any]]:
        """The text and `meta` for the verdict. Any field of `meta` may repeat the text."""
        if self.shows_all:
            return post.text, post.meta
        wanted = self.rules.verdicts
        meta = {name: post.meta[name] for name in wanted.meta or () if name in post.meta}
        return post.text if wanted.text else None, meta

    def _make_lane(self, lang: str, category: Category | None) -> _Lane:
        own = own_threshold(self.rules.thresholds, lang, category)
        threshold = own or model_threshold(self._model, lang)
        decisions: dict[Reason | None, Decision] = {
            None: Decision("NOT", threshold, (), None),
            "audit": Decision("NOT", threshold, (self._review,), "audit"),
            "near_miss": Decision("NOT", threshold, (self._review,), "near_miss"),
            **{each: Decision("HOF", threshold, (self._flagged,), each) for each in FLAGGING},
        }
        queues = {
            topic: queue
            for topic, queue in self._queues.items()
            if (not queue.categories or category in queue.categories)
            and (not queue.languages or set(queue.languages).intersection(prefixes(lang)))
        }
        band = self.rules.review.band
        # Rounded, or 0.8 - 0.1 would leave out a score of 0.7.
        return _Lane(
            threshold, round(threshold - band, 9) if band else threshold, decisions, queues
        )

    def _digest(self) -> str:
        """Of what the rules do, not of how they are written. `verdict_id` depends on it."""
        rest = self.rules.model_dump(exclude_defaults=True, exclude={"name", "tuned_for"})
        default = self.rules.thresholds.default
        if not default and self._model.language_thresholds:
            rest["model"] = self._model.language_thresholds
        parts = [str(default or self._model.threshold), *sorted(self.topics)]
        if rest:
            parts.append(json.dumps(rest, sort_keys=True))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:6]


def _lot(post_id: str) -> int:
    return int.from_bytes(hashlib.sha256(post_id.encode()).digest()[:8])


def _category_keys(rules: Rules) -> Iterator[str]:
    tables = {f".languages.{tag}": each for tag, each in rules.thresholds.languages.items()}
    for path, table in {"": rules.thresholds, **tables}.items():
        yield from (f"thresholds{path}.{each}" for each in CATEGORIES if getattr(table, each))
    yield from (f"queues.{name}.categories" for name, q in rules.queues.items() if q.categories)


def _queues_by_topic(rules: Rules, settings: Settings) -> dict[str, Queue]:
    """A verdict sent to the raw topic would be scored again for ever, so no topic is shared."""
    taken = {
        getattr(settings, f"{role}_topic"): f"{PREFIX}{role.upper()}_TOPIC"
        for role in ("review", "raw", "labelled", "flagged", "dead")
    }

    def refusal(key: str, topic: str) -> SettingsError:
        return SettingsError(
            f"policy {rules.name}: '{key}' would write to {topic}, which is {taken[topic]}: "
            "give each its own topic"
        )

    if rules.review != Review() and taken[settings.review_topic] != f"{PREFIX}REVIEW_TOPIC":
        raise refusal("review", settings.review_topic)
    queues = {}
    for name, queue in sorted(rules.queues.items()):
        topic = queue.topic or f"{settings.flagged_topic}.{name}"
        if len(topic) > _LONGEST_TOPIC:
            raise SettingsError(
                f"policy {rules.name}: 'queues.{name}' makes a topic's name longer than "
                f"{_LONGEST_TOPIC} characters: shorten it"
            )
        if topic in taken:
            raise refusal(f"queues.{name}", topic)
        taken[topic], queues[topic] = f"that of queues.{name}", queue
    return queues
