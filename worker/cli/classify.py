"""`postsieve classify`: score the posts of files, or of the command line, with no broker."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from worker.cli.files import (
    FILE,
    batched,
    identified,
    model_option,
    policy_option,
    reads_files,
    rows_of,
)
from worker.cli.printing import OUTPUT_FORMATS, Line, writer
from worker.errors import BadPostError, printable
from worker.inputs import ReadOptions, Skip
from worker.memory import freeze_gc
from worker.records import Post, Verdict
from worker.settings import Settings

# A line number, and what was read there.
Numbered = tuple[int, Post | Skip | BadPostError]


@click.command()
@click.argument("files", nargs=-1, type=FILE, metavar="[FILE]...")
@click.option("--text", "texts", multiple=True, help="Score this text. May be repeated.")
@model_option
@policy_option
@click.option(
    "--output", type=click.Choice(OUTPUT_FORMATS), help="[default: table on a terminal, else jsonl]"
)
@reads_files()
def classify(
    files: Sequence[Path],
    texts: Sequence[str],
    model: str | None,
    policy: Path | None,
    output: str | None,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Score posts with no broker: one line for each row, in order.

    With no FILE, or with -, reads standard input. Exits 1 if any row could not be read.
    """
    from worker.classifier import Classifier

    classifier = Classifier.load(model, policy=policy, settings=settings)
    freeze_gc()
    write, failed = writer(output, classifier.bundle.manifest.harms), False
    for name, batch in _batches(files or ([] if texts else [Path("-")]), texts, settings, options):
        file = name if len(files) + bool(texts) > 1 else None
        posts = [identified(post, file, line) for line, post in batch if isinstance(post, Post)]
        verdicts = iter(classifier.classify_each(posts))
        outcomes = [(n, next(verdicts) if isinstance(each, Post) else each) for n, each in batch]
        write([_line(file, *outcome) for outcome in outcomes])
        failed |= any(isinstance(outcome, BadPostError) for _, outcome in outcomes)
    raise SystemExit(int(failed))


def _batches(
    files: Sequence[Path], texts: Sequence[str], settings: Settings, options: ReadOptions
) -> Iterator[tuple[str | None, list[Numbered]]]:
    """Yield each batch with the name of its file, which is None for `--text`."""
    yield None, [(n, Post.from_fields({"text": text})) for n, text in enumerate(texts, 1)]
    for file in files:
        for rows in batched(rows_of(file, options), settings.batch_size, live=str(file) == "-"):
            yield printable(str(file)), [(row.line, row.outcome) for row in rows]


def _line(file: str | None, line: int, outcome: Verdict | Skip | BadPostError) -> Line:
    if isinstance(outcome, Verdict):
        return outcome
    place = {"file": file, "line": line} if file else {"line": line}
    return {**place, "skipped" if isinstance(outcome, Skip) else "error": str(outcome)}
