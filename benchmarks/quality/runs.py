"""Train one system on one benchmark and score it. Each run is kept, so a test is scored once."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.model_selection import KFold

from benchmarks.quality.plan import Benchmark, System
from worker.classifier import Classifier
from worker.evaluation.quality import judge, measure
from worker.inputs import ReadOptions, read_examples
from worker.settings import Settings
from worker.training.recipe import Recipe, read_recipe
from worker.training.train import train

RESULTS = Path(__file__).with_name("results.jsonl")
FOLDS = 5

Run = dict[str, Any]


def kept_runs(benchmark: Benchmark, system: System) -> list[Run]:
    runs = map(json.loads, RESULTS.read_text().splitlines())
    return [
        run for run in runs if (run["benchmark"], run["system"]) == (benchmark.name, system.name)
    ]


def run_missing(benchmark: Benchmark, system: System, data: Path) -> Iterator[Run]:
    """One run a seed, or one a fold."""
    for number in range(
        len(kept_runs(benchmark, system)), system.seeds if benchmark.test else FOLDS
    ):
        started = time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            seen, unseen = _split(benchmark, number, data, Path(scratch))
            recipe, out, settings = _recipe(system, number), Path(scratch, "model"), Settings.load()
            manifest = train(recipe, [seen], out, options=ReadOptions(), settings=settings)
            results = measure(judge(Classifier.load(out), read_examples(unseen)), manifest.heads)
        run = {
            "benchmark": benchmark.name,
            "system": system.name,
            "number": number,
            "cpu_seconds": round(time.process_time() - started),
            "validation_f1": round(manifest.validation_f1 or 0, 4),
            "threshold": manifest.threshold,
            "auc": round(results[0].auc or 0, 4),
            "macro_f1": {each.task: round(each.macro_f1, 4) for each in results},
            "interval": {each.task: [round(end, 4) for end in each.interval] for each in results},
        }
        with RESULTS.open("a") as file:
            print(json.dumps(run), file=file)
        yield run


def _recipe(system: System, seed: int) -> Recipe:
    recipe = read_recipe(system.recipe)
    fields = recipe.model_dump()
    for key, change in system.changes.items():
        fields[key] = fields[key] | change if isinstance(change, dict) else change
    fields["parts"]["sentences"] = False  # As in the published figures, a post is scored whole.
    sources = [{"file": file, "validates": False} for file in system.extra]
    return recipe.model_validate(fields | {"seed": seed, "sources": sources})


def _split(benchmark: Benchmark, number: int, data: Path, scratch: Path) -> tuple[Path, Path]:
    if benchmark.test:
        return data / benchmark.train, data / benchmark.test
    lines = (data / benchmark.train).read_bytes().splitlines(keepends=True)
    paths = scratch / "seen.jsonl", scratch / "unseen.jsonl"
    fold = list(KFold(FOLDS, shuffle=True, random_state=0).split(lines))[number]
    for path, rows in zip(paths, fold, strict=True):
        path.write_bytes(b"".join(lines[row] for row in rows))
    return paths
