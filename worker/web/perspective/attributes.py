"""Perspective's attributes, and where each is found in a verdict."""

from collections.abc import Callable

from worker.records import Verdict
from worker.scorers.manifest import Manifest

Attribute = Callable[[Verdict], float]

TOXICITY = "TOXICITY"
HARMS = {
    "SEVERE_TOXICITY": "severe",
    "IDENTITY_ATTACK": "identity_attack",
    "INSULT": "insult",
    "PROFANITY": "profanity",
    "THREAT": "threat",
    "SEXUALLY_EXPLICIT": "sexual",
}
# These stand in where the model has categories, but not the harm.
_CATEGORIES = {"IDENTITY_ATTACK": "HATE", "INSULT": "OFFN", "PROFANITY": "PRFN"}


def find_attribute(name: str, model: Manifest) -> Attribute | None:
    """Return the function that reads an attribute from a verdict, if the model can answer it."""
    harm, category = HARMS.get(name, ""), _CATEGORIES.get(name, "")
    if name == TOXICITY:
        return lambda verdict: verdict.score
    if harm in model.harms:
        return lambda verdict: verdict.harms[harm]
    if category in model.categories:
        # A category's score is conditional on HOF, and an attribute's is not.
        return lambda verdict: verdict.score * verdict.scores[category]
    return None
