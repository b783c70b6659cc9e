"""Measure each SYSTEM, or all of them, and write the tables of docs/models.md.

No language is declared. `results.json` keeps the figures of the systems that are not run.
"""

import json
from pathlib import Path

import click
import torch

from benchmarks.pages import write_table
from benchmarks.shipped.behaviour import cases, tolerance, workings
from benchmarks.shipped.evasion import evasion
from benchmarks.shipped.real import false_alarms, harms, labelled
from benchmarks.shipped.systems import OURS, PEERS, load

RESULTS = Path(__file__).with_name("results.json")
SECTIONS = labelled, harms, false_alarms, cases, tolerance, evasion, workings


@click.command(help=__doc__)
@click.argument("systems", nargs=-1, type=click.Choice(OURS + PEERS), metavar="[SYSTEM]...")
def main(systems: tuple[str, ...]) -> None:
    torch.set_num_threads(1)
    for name in systems or OURS + PEERS:
        system, figures = load(name), {}
        for section in (labelled, false_alarms) if system.is_slowest else SECTIONS:
            figures[section.__name__] = dict(section(system))
            click.echo(f"{name}: {figures[section.__name__]}")
        results = json.loads(RESULTS.read_text()) | {name: figures}
        RESULTS.write_text(json.dumps(results, indent=1) + "\n")

    for section in (each.__name__ for each in SECTIONS):
        columns = {n: own for n in OURS + PEERS if (own := results.get(n, {}).get(section))}
        measures = dict.fromkeys(measure for column in columns.values() for measure in column)
        header = ["measure", *(f"`{name}`" if name in OURS else name for name in columns)]
        rows = [[each, *(column.get(each, "") for column in columns.values())] for each in measures]
        write_table("models.md", section, header, *rows)


main()
