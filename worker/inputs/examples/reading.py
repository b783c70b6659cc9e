"""Read each row of a file as an `Example`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from worker.errors import BadPostError, FileError
from worker.inputs.examples.columns import DECISION, LabelColumns, find_label_columns
from worker.inputs.examples.example import Example
from worker.inputs.examples.label_studio import collect_votes
from worker.inputs.examples.sampling import read_sampling
from worker.inputs.examples.values import LabelWords, as_json, read_harm, read_target, read_weight
from worker.inputs.files.reading import read_rows
from worker.inputs.files.rows import DEFAULT_OPTIONS, ReadOptions, file_name
from worker.inputs.files.vocabulary import named_column
from worker.inputs.records.skips import Skip
from worker.records import Post


def read_examples(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Example]:
    """Yield each post of a file with its labels. A post with none is yielded too.

    Raises `FileError` at a row or label that cannot be read, and after the last row if no row
    had a column that was asked for.
    """
    words = LabelWords(options.label_names)
    found: set[str] = set()
    has_verdicts = has_label = False
    for row in read_rows(path, options):
        post = row.outcome
        if isinstance(post, Skip):
            continue
        try:
            if isinstance(post, BadPostError):
                raise post
            cells = _cells(post)
            label_column = row.label_column or options.label_column
            columns = find_label_columns(tuple(cells), label_column, options.harm_columns)
            example = _example(post, cells, columns, words, options)
        except (BadPostError, FileError) as error:
            raise FileError(f"{file_name(path)}: line {row.line}: {error}") from None
        found.update(columns.harms)
        has_verdicts |= columns.is_verdict
        has_label |= columns.label is not None
        yield example
    missing = [("--harm", name) for name in options.harm_columns if not named_column(found, name)]
    if options.label_column is not None and not has_label:
        missing.append(("--label-column", str(options.label_column)))
    for option, name in missing:
        raise FileError(f"{file_name(path)}: no row has the {option} {name!r}; check its spelling")
    if has_verdicts and not has_label:
        raise FileError(
            f"{file_name(path)}: these rows are verdicts, whose 'label' is the model's own answer; "
            "which column is the truth? Name it with --label-column, or add one named 'decision'"
        )


def with_decision(post: Post, options: ReadOptions) -> Example:
    """Read a post's labels only if it is a verdict with a `decision`, even an empty one."""
    if named_column(post.meta, DECISION) and named_column(post.meta, "sample_rate"):
        cells = _cells(post)
        columns = find_label_columns(tuple(cells), DECISION, ())
        return _example(post, cells, columns, LabelWords(options.label_names), options)
    return Example(post)


def _cells(post: Post) -> Mapping[str, Any]:
    """Return a post's other fields, with the nested ones that may hold labels at the top."""
    cells = dict(post.meta)
    if isinstance(nested := cells.get("meta"), dict):  # A verdict keeps its post's fields here.
        cells |= {f"meta.{name}": value for name, value in nested.items()}
    if isinstance(annotations := cells.get("annotations"), list):
        cells |= collect_votes(annotations)
    return cells


def _example(
    post: Post,
    cells: Mapping[str, Any],
    columns: LabelColumns,
    words: LabelWords,
    options: ReadOptions,
) -> Example:
    share, implied, category, target = None, None, None, None
    if columns.label is not None:
        share, implied = words.label(cells[columns.label], columns.label)
    if share is None or share >= 0.5:
        category = implied or words.category(cells[name] for name in columns.category)
        target = read_target(cells[name] for name in columns.target)
    weight = read_weight(cells[columns.weight], columns.weight) if columns.weight else 1.0
    sampling = None if options.random_sample else read_sampling(cells, columns)
    return Example(post, share, category, target, _harms(cells, columns), weight, sampling)


def _harms(cells: Mapping[str, Any], columns: LabelColumns) -> dict[str, float]:
    shares = {harm: read_harm(cells[name], name) for name, harm in columns.harms.items()}
    if columns.harms_object and (given := cells[columns.harms_object]):
        if not isinstance(given := as_json(given), dict):
            raise FileError(f'{columns.harms_object!r} must be an object, as {{"threat": 0.8}}')
        shares |= {harm: read_harm(value, f"harms.{harm}") for harm, value in given.items()}
    return {harm: share for harm, share in shares.items() if share is not None}
