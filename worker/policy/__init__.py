"""Turn a post's probabilities into a label and queues, by the rules of a policy file."""

from worker.policy.routing import Policy, Prediction, Ruling, likeliest_category
from worker.policy.rules import Rules, read_rules

__all__ = ["Policy", "Prediction", "Rules", "Ruling", "likeliest_category", "read_rules"]
