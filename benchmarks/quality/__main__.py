"""Do the runs that results.jsonl lacks, then write the tables of docs/quality.md."""

import logging
from statistics import mean

from benchmarks.pages import write_table
from benchmarks.quality.plan import BASELINE, BENCHMARKS, Benchmark, System
from benchmarks.quality.runs import kept_runs, run_missing
from benchmarks.rig import data_folder
from worker.scorers.hasoc import Head


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}".removeprefix("0")


def cell(benchmark: Benchmark, system: System, task: Head) -> str:
    """A single run with its 95% interval; several, as their mean and range."""
    runs = kept_runs(benchmark, system)
    values = [run["macro_f1"][task] for run in runs]
    value = figure(mean(values))
    if len(runs) > 1:
        return f"{value} ({figure(min(values))} to {figure(max(values))})"
    low, high = runs[0]["interval"][task]
    return f"{value} ±{figure((high - low) / 2)}"


def results() -> list[list[str]]:
    own = "`linear`", "paper's recipe", "best here", "which is"
    rows = [["benchmark", *own, "published: paper", "published: winner"]]
    for each in BENCHMARKS:
        for task, published in each.published.items():
            best = [cell(each, each.best, task), each.best.name] if each.best else ["", ""]
            ours = cell(each, BASELINE, task), cell(each, each.paper, task), *best
            rows.append([f"{each.name} {task}", *ours, *map(figure, published)])
    return rows


def experiments() -> list[list[str]]:
    rows = [["benchmark", "recipe", "macro-F1 by sub-task"]]
    for each in BENCHMARKS:
        for system in each.others:
            tasks = [t for t in each.published if t in kept_runs(each, system)[0]["macro_f1"]]
            figures = ", ".join(f"{task} {cell(each, system, task)}" for task in tasks)
            rows.append([each.name, system.name, figures])
    return rows


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("worker").setLevel(logging.INFO)
    for benchmark in BENCHMARKS:
        for system in benchmark.systems:
            for run in run_missing(benchmark, system, data_folder()):
                print(run, flush=True)
    for table in results, experiments:
        write_table("quality.md", table.__name__, *table())


main()
