"""`postsieve compare`: show what a new model or policy would change."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from worker.cli.files import FILE, Unreadable, model_option, policy_option, reads_files
from worker.cli.printing import excerpt, write_json
from worker.errors import FileError, printable
from worker.inputs import ReadOptions
from worker.settings import Settings

if TYPE_CHECKING:
    from worker.evaluation.comparison import Comparison


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
@click.option("--new-model", metavar="M", help="The model to try.")
@click.option("--new-policy", type=click.Path(path_type=Path), help="The policy to try.")
@model_option
@policy_option
@click.option("--examples", type=click.IntRange(0), default=5, help="Of each kind of change.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@reads_files()
def compare(
    files: Sequence[Path],
    new_model: str | None,
    new_policy: Path | None,
    model: str | None,
    policy: Path | None,
    examples: int,
    as_json: bool,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Show what a new model, a new policy or both would change on these posts."""
    from worker.classifier import Classifier
    from worker.evaluation import comparison

    if not (new_model or new_policy):
        raise click.UsageError("give what to try: --new-model, --new-policy or both")
    current = Classifier.load(model, policy=policy, settings=settings)
    new = Classifier.load(new_model or model, policy=new_policy or policy, settings=settings)
    unreadable = Unreadable()
    batches = unreadable.posts_in(files, options, settings.batch_size)
    found = comparison.compare(current, new, batches, examples=examples)
    if not found.posts:
        raise FileError(f"{files[0]} has no post: give a file that has some")
    if as_json:
        write_json([found.model_dump()])
    else:
        click.echo("\n".join(map(printable, _lines(found))))
    unreadable.exit_if_any()


def _lines(found: "Comparison") -> Iterator[str]:
    for side, names in ("current", found.current), ("new", found.new):
        yield f"{side:7}  model {names['model']}, policy {names['policy']}"
    changed = sum(found.changed.values())
    yield f"{changed:,} of {found.posts:,} posts change queues ({changed / found.posts:.1%})."
    yield ""
    flags = {f"flagged in {lang}": each for lang, each in found.languages.items()}
    flags |= {f"flagged with {harm}": each for harm, each in found.harms.items()}
    rows = found.queues | {name: each for name, each in flags.items() if each.current or each.new}
    width = max(map(len, rows))
    yield " " * width + "".join(f"{name:>10}" for name in ("current", "new", "gained", "lost"))
    for name, tally in rows.items():
        yield f"{name:{width}}" + "".join(f"{count:>10,}" for _, count in tally)
    for kind, count in found.changed.items():
        if count:
            yield ""
            yield f"{kind.replace('_', ' ').capitalize()}: {count:,}"
        for change in found.examples[kind]:
            before, after = (
                f"{each.score:.2f} {each.reason or 'passed':9}"
                for each in (change.current, change.new)
            )
            yield f"  {before} -> {after}  {change.new.id}  {excerpt(change.new.text)}"
