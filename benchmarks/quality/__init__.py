"""Each recipe trained on each published benchmark, beside the published figures."""
