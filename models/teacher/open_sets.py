"""Read the open sets, whose labels differ, as posts with one scheme of labels."""

import random
import re
from typing import Any

from models.teacher.plan import HERE, OpenSet, Plan
from models.teacher.posts import Labelled, read_rows
from worker.training.reading import read_scores
from worker.training.recipe import PLACEHOLDERS

LONGEST = 300  # characters. A longer post costs much, and its label says little of any one part.
_PLACEHOLDER = re.compile(PLACEHOLDERS)
# Threats and sexual harassment are rare, and a model should see all that there are.
_RARE, _RARE_ODDS = ("threat", "sexual"), 20


def read_set(plan: Plan, name: str) -> list[Labelled]:
    """Return the training split of a set that is named as `set/language`."""
    own = plan.recipe.sets[name]
    folder, lang = name.split("/")
    scores = read_scores(HERE / own.scores / f"{folder}-{lang}.csv") if own.scores else {}
    posts = []
    for row in read_rows(plan.data / "open" / folder / f"{lang}-train.jsonl"):
        label = {"HOF": 1.0, "NOT": 0.0}.get(row["label"], scores.get(row["id"], own.unlabelled))
        given = row.get("harms") or {}
        harms = {
            harm: float(given[harm])
            for harm in plan.recipe.harms
            if given.get(harm) is not None and harm not in own.ignore
        }
        if own.votes:
            label = label and min(1, 0.3 + sum(harms.values()))
            harms = {harm: min(1, 1.5 * share) for harm, share in harms.items()}
        if own.spans:
            harms = {"insult": min(1, 0.3 + harms["insult"]), "threat": harms["threat"]}
        text = _PLACEHOLDER.sub(" ", row["text"]).strip()
        if len(text) > 2:
            posts.append(Labelled(text, own.lang or lang, label, _implied(row, own) | harms))
    return posts


def has_rare_harm(post: Labelled) -> bool:
    return (post.label or 0) >= 0.5 and any(post.harms.get(harm, 0) >= 0.5 for harm in _RARE)


def teacher_sample(plan: Plan, name: str) -> list[Labelled]:
    """Return the short, labelled posts of a set that the teacher learns from."""
    own, chance = plan.recipe.sets[name], random.Random(name)

    def turn(post: Labelled) -> float:
        odds = own.hof_odds if (post.label or 0) >= 0.5 else 1
        return chance.random() / (_RARE_ODDS if has_rare_harm(post) else odds)

    usable = [p for p in read_set(plan, name) if p.label is not None and len(p.text) <= LONGEST]
    chosen = sorted(usable, key=turn)[: own.teacher]
    return [Labelled(p.text, p.lang, p.label, p.harms, own.weight) for p in chosen]


def _implied(row: dict[str, Any], own: OpenSet) -> dict[str, float]:
    """Return the harms that a row's HASOC category or hate label implies."""
    if row.get("category") == "HATE" or row.get("hate"):
        return {"identity_attack": own.hate}
    harm = {"OFFN": "insult", "PRFN": "profanity"}.get(row.get("category") or "")
    return {harm: 1, "identity_attack": 0} if harm else {}
