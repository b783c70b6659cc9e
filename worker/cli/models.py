"""`postsieve train`."""

from collections.abc import Sequence
from pathlib import Path

import click

from worker.cli.files import reads_files
from worker.errors import needs_extra, printable
from worker.inputs import ReadOptions
from worker.settings import Settings

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("files", nargs=-1, type=_FILE, metavar="FILE...")
@click.option("--recipe", metavar="R", help="A built-in recipe's name, or a TOML file.")
@click.option("--out", type=_FILE, required=True, metavar="DIR", help="Where the bundle goes.")
@click.option("--init", metavar="M", help="Adapt this model. By default the recipe is 'adapt'.")
@click.option("--force", is_flag=True, help="Write an adapted model even if it is worse.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Replaces the recipe's.")
@reads_files(labels=True)
def train(
    files: Sequence[Path],
    recipe: str | None,
    out: Path,
    init: str | None,
    force: bool,
    seed: int | None,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Train a model on labelled files, and write its bundle."""
    from worker.scorers.bundle import Bundle, check_writable
    from worker.training.recipe import read_recipe

    if not (recipe or init):
        raise click.UsageError("give --recipe (linear is quickest), or --init default")
    plan = read_recipe(recipe or "adapt")
    if seed is not None:
        plan = plan.model_copy(update={"seed": seed})
    start = Bundle.open(init) if init else None
    if start and plan.kind == "correction":
        with needs_extra("training", "train"):
            from worker.training.correction import adapt

        check_writable(out)
        adapted = adapt(plan, files, start, options=options, settings=settings, force=force)
        click.echo(f"{adapted.comparison}\n")
        manifest = adapted.write(out)
    else:
        with needs_extra("training", "train"):
            from worker.training.train import train

        manifest = train(plan, files, out, options=options, settings=settings, init=start)
    f1 = "not measured" if manifest.validation_f1 is None else f"{manifest.validation_f1:.3f}"
    outputs = printable(", ".join(output.name for output in manifest.outputs))
    threshold = "thresholds unchanged" if manifest.correction else f"threshold {manifest.threshold}"
    click.echo(
        f"Wrote {out}: outputs {outputs}; {threshold}; "
        f"validation macro-F1 {f1}.\nServe it with POSTSIEVE_MODEL={out}"
    )
