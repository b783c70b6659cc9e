"""The report as one JSON object."""

import json
from collections.abc import Sequence

from worker.classifier import Classifier
from worker.evaluation.quality import Evaluation


def as_json(classifier: Classifier, evaluations: Sequence[Evaluation]) -> str:
    lists = {
        name: [
            {"file": str(evaluation.file), **row.model_dump()}
            for evaluation in evaluations
            for row in getattr(evaluation, name)
        ]
        for name in ("results", "harms", "flag_rates")
    }
    made_by = {"model": classifier.bundle.id, "policy": classifier.policy.id}
    return json.dumps(made_by | lists, indent=2)
