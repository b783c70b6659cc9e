"""Time postsieve and its peers on real posts, and write the tables of docs/speed.md.

With no SECTION, all are run. Each section's tables are written as soon as it ends.
"""

import shutil
import time
from importlib import import_module

import click
import torch

from benchmarks.peers import ROOT
from benchmarks.speed.sheet import PAGE, SECTIONS, Sheet
from worker.memory import freeze_gc

_TRIAL_PAGE = ROOT / "build" / "speed-trial.md"


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS), metavar="[SECTION]...")
@click.option("--trial", is_flag=True, help="Use tiny sizes, and write to build/speed-trial.md.")
def main(sections: tuple[str, ...], trial: bool) -> None:
    torch.set_num_threads(1)
    page = _TRIAL_PAGE if trial else PAGE
    if trial:
        page.parent.mkdir(exist_ok=True)
        shutil.copyfile(PAGE, page)
    for name in sections or SECTIONS:
        started, sheet = time.monotonic(), Sheet(name, trial)
        section = import_module(f"benchmarks.speed.{name}")
        freeze_gc()  # Otherwise each post would pay for collecting the peers' many objects.
        section.run(sheet)
        sheet.write(page)
        print(f"The {name} section took {time.monotonic() - started:.0f} s.", flush=True)


main()
