"""Turn a post's probabilities into a label and queues, by the rules of a policy file."""

from worker.policy.routing import Decision, Policy, Prediction, likeliest_category
from worker.policy.rules import Rules, read_rules

__all__ = ["Decision", "Policy", "Prediction", "Rules", "likeliest_category", "read_rules"]
