"""Time postsieve and its peers in turn, on the same real posts. With no SECTION, all are run."""

from importlib import import_module

import click
import torch

from benchmarks.speed.sheet import Sheet
from worker.memory import freeze_gc

SECTIONS = "library", "stages", "command", "stream", "http", "embeddings", "gpu"


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS), metavar="[SECTION]...")
def main(sections: tuple[str, ...]) -> None:
    torch.set_num_threads(1)
    sheet = Sheet()
    for name in sections or SECTIONS:
        section = import_module(f"benchmarks.speed.{name}")
        freeze_gc()  # Or the collector would charge each post for the peers' many objects.
        section.run(sheet)
    sheet.print_targets()


main()
