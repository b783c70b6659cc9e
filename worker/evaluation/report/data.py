"""The report as one JSON object."""

import json
from collections.abc import Sequence

from worker.classifier import Classifier
from worker.evaluation.files import Evaluation
from worker.evaluation.report import tables


def as_json(classifier: Classifier, evaluations: Sequence[Evaluation]) -> str:
    lists = {
        name: [
            {"file": str(evaluation.file), **row.model_dump()}
            for evaluation in evaluations
            for row in getattr(evaluation, name)
        ]
        for name in ("figures", "thresholds", "results", "harms", "flag_rates")
    }
    lists["caveats"] = [
        {"file": str(evaluation.file), "text": text}
        for evaluation in evaluations
        for text in tables.caveats(evaluation)
    ]
    made_by = {"model": classifier.bundle.id, "policy": classifier.policy.id}
    return json.dumps(made_by | lists, indent=2)
