"""The options and helpers that are shared by the commands that read files of posts."""

import functools
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from worker.errors import BadPostError, FileError, printable
from worker.inputs import FILE_FORMATS, InputFormat, ReadOptions, Row, read_rows
from worker.records import CATEGORIES, Category, Label, Post
from worker.settings import Settings

FILE = click.Path(allow_dash=True, path_type=Path)
# A batch ends at this many characters of text, or of whole rows with their other fields.
_BATCH_CHARACTERS = 300_000
_BATCH_ROW_CHARACTERS = 2_000_000
_MEANINGS: tuple[Label | Category, ...] = ("HOF", "NOT", *CATEGORIES)

model_option = click.option(
    "--model", metavar="M", help="A shipped model's name or a bundle's folder [POSTSIEVE_MODEL]."
)
policy_option = click.option(
    "--policy", type=click.Path(path_type=Path), help="A policy file [POSTSIEVE_POLICY]."
)
per_day_option = click.option(
    "--per-day", type=click.IntRange(1), metavar="N", help="Your posts a day, for daily figures."
)
_file_options = (
    click.option(
        "--format",
        "file_format",
        type=click.Choice(FILE_FORMATS),
        help="The file's format. [default: from its extension, or its first line]",
    ),
    click.option(
        "--encoding",
        default=ReadOptions.encoding,
        show_default=True,
        metavar="NAME",
        help="The file's text encoding, such as cp1252 or utf-16.",
    ),
    click.option("--text-column", metavar="NAME|N", help="The column that holds the posts' text."),
)
_label_options = (
    click.option("--label-column", metavar="NAME|N", help="The column that holds the labels."),
    click.option(
        "--label",
        "label_names",
        metavar="NAME=MEANING",
        multiple=True,
        callback=lambda _context, _option, pairs: _label_names(pairs),
        help=f"What a label of your own means: {', '.join(_MEANINGS)}. May be repeated.",
    ),
    click.option(
        "--harm",
        "harm_columns",
        metavar="COLUMN",
        multiple=True,
        help="A column of shares from 0 to 1 for a harm of your own. May be repeated.",
    ),
    click.option(
        "--random-sample",
        is_flag=True,
        help="The verdicts were picked at random from all posts, so each counts the same.",
    ),
)


def reads_files(*, labels: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the file reader's options to a command, which is then given `settings` and `options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapped(**given: Any) -> None:
            settings = Settings.load()
            chosen = {f.name: given.pop(f.name) for f in fields(ReadOptions) if f.name in given}
            options = ReadOptions(InputFormat.parse(settings.input), progress=True, **chosen)
            command(settings=settings, options=options, **given)

        for add_option in reversed(_file_options + _label_options if labels else _file_options):
            add_option(wrapped)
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
    """Read the rows of a FILE argument, where `-` stands for standard input."""
    return read_rows(None if str(file) == "-" else file, options)


def batched(rows: Iterable[Row], most: int, *, live: bool = False) -> Iterator[list[Row]]:
    """Group rows into batches of at most `most`.

    With `live`, a batch also ends when standard input has nothing more for now.
    """
    batch, characters, size = [], 0, 0
    try:
        for row in rows:
            batch.append(row)
            characters += len(row.outcome.text) if isinstance(row.outcome, Post) else 0
            size += row.size
            large = characters >= _BATCH_CHARACTERS or size >= _BATCH_ROW_CHARACTERS
            if (
                len(batch) >= most
                or large
                or (live and not select.select([sys.stdin], [], [], 0)[0])
            ):
                yield batch
                batch, characters, size = [], 0, 0
    except FileError:
        # The rows before the fault in a file are still good.
        yield batch
        raise
    if batch:
        yield batch


def identified(post: Post, file: str | None, line: int) -> Post:
    """Give a post that has no id one made from its file and line."""
    if post.id is None:
        post.id = f"{file}:{line}" if file else str(line)
    return post


def check_writable(path: Path, files: Sequence[Path], option: str) -> None:
    """Raise `FileError` if `path` cannot be written or is an input. It is left unchanged."""
    if path.resolve() in map(Path.resolve, files):
        raise FileError(f"that would replace the posts in {path}: give another {option}")
    with writing(path, option):
        existed = path.exists()
        path.open("a").close()
        if not existed:
            path.unlink()


@contextmanager
def writing(path: Path, option: str) -> Iterator[None]:
    """Turn a failure to write `path` into a message that names its option."""
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot write {path} ({error.strerror}): give another {option}") from None


class Unreadable:
    """Reports bad rows on standard error, and makes the command exit with 1 if it had any."""

    def __init__(self) -> None:
        self._count = 0

    def report(self, where: str, problem: object) -> None:
        self._count += 1
        click.echo(printable(f"{where}: {problem}"), err=True)

    def without(self, rows: Iterable[Row], file: str | None = None) -> Iterator[Row]:
        """Yield the rows that are not bad, and report the others."""
        for row in rows:
            if isinstance(row.outcome, BadPostError):
                self.report(f"{f'{file}: ' if file else ''}line {row.line}", row.outcome)
            else:
                yield row

    def posts_in(
        self, files: Sequence[Path], options: ReadOptions, most: int
    ) -> Iterator[list[Post]]:
        """Yield the posts of `files` in batches, with the ids that `classify` would give them."""
        for file in files:
            name = printable(str(file)) if len(files) > 1 else None
            for rows in batched(self.without(rows_of(file, options), name), most):
                read = ((row.outcome, row.line) for row in rows)
                yield [identified(post, name, n) for post, n in read if isinstance(post, Post)]

    def exit_if_any(self) -> None:
        if self._count:
            raise SystemExit(1)
