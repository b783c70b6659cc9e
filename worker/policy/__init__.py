"""From scores to a label and queues, by the rules of a policy file. No model, no Kafka."""

from worker.policy.routing import Decision, Policy, likeliest_category
from worker.policy.rules import Rules, read_rules

__all__ = ["Decision", "Policy", "Rules", "likeliest_category", "read_rules"]
