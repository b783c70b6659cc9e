"""Perspective's attributes, and where each is found in a verdict."""

from collections.abc import Callable, Collection

from worker.records import Verdict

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


def find_attribute(
    name: str, harms: Collection[str], categories: Collection[str]
) -> Attribute | None:
    """Return the function that reads an attribute from a verdict, if these outputs answer it."""
    harm, category = HARMS.get(name, ""), _CATEGORIES.get(name, "")
    if name == TOXICITY:
        return lambda verdict: verdict.score
    if harm in harms:
        return lambda verdict: verdict.harms[harm]
    if category in categories:
        # A category's score is conditional on HOF, and an attribute's is not.
        return lambda verdict: verdict.score * verdict.scores[category]
    return None
