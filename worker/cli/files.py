"""What the commands that read files of posts share."""

import functools
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from worker.errors import BadPostError, FileError, printable
from worker.inputs import FILE_FORMATS, InputFormat, ReadOptions, Row, read_rows
from worker.records import CATEGORIES, Category, Label, Post
from worker.settings import Settings

FILE = click.Path(allow_dash=True, path_type=Path)
_BATCH_CHARACTERS = 300_000
_MEANINGS: tuple[Label | Category, ...] = ("HOF", "NOT", *CATEGORIES)

model_option = click.option(
    "--model", metavar="M", help="A shipped model's name or a bundle's folder [POSTSIEVE_MODEL]."
)
policy_option = click.option(
    "--policy", type=click.Path(path_type=Path), help="A policy file [POSTSIEVE_POLICY]."
)


def reads_files(*, labels: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the options of the file reader. The command is given `settings` and `options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.option("--format", "form", type=click.Choice(FILE_FORMATS), help="The file's.")
        @click.option("--text-column", metavar="NAME|N", help="Where the posts' text is.")
        @functools.wraps(command)
        def wrapped(
            form: str | None,
            text_column: str | None,
            label_column: str | None = None,
            label_names: Mapping[str, Label | Category] | None = None,
            harm_columns: tuple[str, ...] = (),
            **rest: Any,
        ) -> None:
            settings = Settings.load()
            options = ReadOptions(
                InputFormat.parse(settings.input),
                text_column,
                label_column,
                form,
                progress=True,
                label_names=label_names or {},
                harm_columns=harm_columns,
            )
            command(settings=settings, options=options, **rest)

        if labels:
            click.option(
                "--harm",
                "harm_columns",
                metavar="COLUMN",
                multiple=True,
                help="A column of shares from 0 to 1 for a harm of your own. May be repeated.",
            )(wrapped)
            click.option(
                "--label",
                "label_names",
                metavar="NAME=MEANING",
                multiple=True,
                callback=lambda _context, _option, pairs: _label_names(pairs),
                help=f"What a label of your own means: {', '.join(_MEANINGS)}. May be repeated.",
            )(wrapped)
            click.option("--label-column", metavar="NAME|N", help="Where the labels are.")(wrapped)
        return wrapped

    return decorate


def _label_names(pairs: Sequence[str]) -> dict[str, Label | Category]:
    known = {meaning.lower(): meaning for meaning in _MEANINGS}
    names = {}
    for pair in pairs:
        name, equals, meaning = pair.rpartition("=")
        if not equals or meaning.lower() not in known:
            raise click.BadParameter(f"in {pair!r}, end with ={' or ='.join(_MEANINGS)}")
        names[name] = known[meaning.lower()]
    return names


def rows_of(file: Path, options: ReadOptions) -> Iterator[Row]:
    return read_rows(None if str(file) == "-" else file, options)


def batched(rows: Iterable[Row], most: int, *, live: bool = False) -> Iterator[list[Row]]:
    """With `live`, a batch also ends when standard input has nothing more for now."""
    batch, characters = [], 0
    try:
        for row in rows:
            batch.append(row)
            characters += len(row.outcome.text) if isinstance(row.outcome, Post) else 0
            full = len(batch) >= most or characters >= _BATCH_CHARACTERS
            if full or (live and not select.select([sys.stdin], [], [], 0)[0]):
                yield batch
                batch, characters = [], 0
    except FileError:
        # The rows before the fault in a file are still good.
        yield batch
        raise
    if batch:
        yield batch


def identified(post: Post, file: str | None, line: int) -> Post:
    if post.id is None:
        post.id = f"{file}:{line}" if file else str(line)
    return post


def check_writable(path: Path, files: Sequence[Path], option: str) -> None:
    """Try the path before any time is spent on scoring, and leave it as it was."""
    if path.resolve() in map(Path.resolve, files):
        raise FileError(f"that would replace the posts in {path}: give another {option}")
    with writing(path, option):
        existed = path.exists()
        path.open("a").close()
        if not existed:
            path.unlink()


@contextmanager
def writing(path: Path, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path} ({error.strerror}): give another {option}") from None


class Unreadable:
    """Reports the rows that hold no post because they are broken, and sets the exit status."""

    def __init__(self) -> None:
        self._count = 0

    def report(self, where: str, problem: object) -> None:
        self._count += 1
        click.echo(printable(f"{where}: {problem}"), err=True)

    def without(self, rows: Iterable[Row], file: str | None = None) -> Iterator[Row]:
        for row in rows:
            if isinstance(row.outcome, BadPostError):
                self.report(f"{f'{file}: ' if file else ''}line {row.line}", row.outcome)
            else:
                yield row

    def posts_in(
        self, files: Sequence[Path], options: ReadOptions, most: int
    ) -> Iterator[list[Post]]:
        """In batches, with the ids that `classify` gives."""
        for file in files:
            name = printable(str(file)) if len(files) > 1 else None
            for rows in batched(self.without(rows_of(file, options), name), most):
                read = ((row.outcome, row.line) for row in rows)
                yield [identified(post, name, n) for post, n in read if isinstance(post, Post)]

    def exit_if_any(self) -> None:
        if self._count:
            raise SystemExit(1)
