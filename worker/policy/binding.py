"""Check that a policy's rules fit the model and the topics that they are used with."""

from collections.abc import Iterator

from worker.errors import SettingsError
from worker.policy.rules import Queue, Review, Rules
from worker.policy.thresholds import Model
from worker.records import CATEGORIES
from worker.settings import PREFIX, Settings

_LONGEST_TOPIC = 249


def check_model(rules: Rules, model: Model) -> None:
    """Raise `SettingsError` if a rule needs a category or a harm that the model does not give."""
    if not model.categories and (key := next(category_keys(rules), None)):
        raise SettingsError(
            f"policy {rules.name}: '{key}' needs categories, which this model does "
            "not give: remove the key, or use another model"
        )
    named = {"harms.flag": [*rules.harms.flag], "harms.tolerate": rules.harms.tolerate}
    named |= {f"queues.{name}.harms": [*(q.harms or ())] for name, q in rules.queues.items()}
    for key, harms in named.items():
        if unknown := [harm for harm in harms if harm not in model.harms]:
            fix = f"use {', '.join(model.harms)}" if model.harms else "it has no harms at all"
            raise SettingsError(
                f"policy {rules.name}: '{key}' names the harm '{unknown[0]}', which this model "
                f"does not give: {fix}"
            )


def category_keys(rules: Rules) -> Iterator[str]:
    """Yield each key of the policy that depends on a post's category."""
    tables = {f".languages.{tag}": each for tag, each in rules.thresholds.languages.items()}
    for path, table in {"": rules.thresholds, **tables}.items():
        yield from (f"thresholds{path}.{each}" for each in CATEGORIES if getattr(table, each))
    yield from (f"queues.{name}.categories" for name, q in rules.queues.items() if q.categories)


def queues_by_topic(rules: Rules, settings: Settings) -> dict[str, Queue]:
    """Return the further queues by topic. Raises `SettingsError` if a topic has two roles.

    A verdict that was sent to the raw topic, for example, would be scored again for ever.
    """
    taken = {
        getattr(settings, f"{role}_topic"): f"{PREFIX}{role.upper()}_TOPIC"
        for role in ("review", "raw", "labelled", "flagged", "dead", "decisions")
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
