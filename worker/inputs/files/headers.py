"""Find a table's header below any title rows, or name the columns of a table that has none."""

from collections.abc import Sequence
from statistics import mode

from worker.inputs.files.rows import ReadOptions
from worker.inputs.files.vocabulary import LABELS, TEXT_NAMES, key, usual_names

# How many rows are looked at to tell how a file is laid out.
HEAD_LENGTH = 30
# Below this many rows, a single usual name is taken for a word in a post.
_MOST_TITLES = 2

Cells = Sequence[str]


def count_names(cells: Cells, options: ReadOptions) -> int:
    """How many cells name a column. One may be chance; two make a header."""
    return len(usual_names(cells, options.text_column, options.label_column))


def header_rank(index: int, cells: Cells, options: ReadOptions) -> tuple[int, bool, bool]:
    """How much a table's row at `index` is like a header. Starts with 0 if it is none."""
    count = count_names(cells, options)
    if count == 0 or (count == 1 and index > _MOST_TITLES):
        return 0, False, False
    return count, any(key(cell) in TEXT_NAMES for cell in cells), _filled(cells) > 1


def find_header(head: Sequence[Cells], options: ReadOptions) -> int | None:
    """The index of the header among a table's first rows."""
    ranks = [header_rank(index, cells, options) for index, cells in enumerate(head)]
    index = ranks.index(max(ranks))
    header, count = head[index], ranks[index][0]
    if count == 0 or (count == 1 and any(cell.strip().isdecimal() for cell in header)):
        return None
    # Rows above the header are dropped, so they must be too narrow to be posts.
    widest_title = max(_filled(header) - 1, 2 if count > 1 else 0)
    return None if any(_filled(row) > widest_title for row in head[:index]) else index


def header_names(header: Cells) -> list[str]:
    """Lower-case names, none empty and none repeated."""
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell.strip().lower() or numbered(number)
        # The suffix is punctuation, so that two columns named `text` still count as a tie.
        while name in names:
            name += "_"
        names.append(name)
    return names


def guess_names(head: Sequence[Cells]) -> list[str]:
    """Names for a table with no header, with `text` and `label` where the values show them.

    Only a column that is all labels shows that the first row is not a header of unusual names.
    """
    width = mode(map(len, head))
    names = [numbered(number) for number in range(1, width + 1)]
    columns = list(zip(*(row for row in head if len(row) == width), strict=True))
    labels = {
        index: tuple(LABELS[key(cell)] for cell in column)
        for index, column in enumerate(columns)
        if all(key(cell) in LABELS for cell in column)
    }
    prose = [
        index
        for index, column in enumerate(columns)
        if index not in labels and 2 * sum(" " in cell.strip() for cell in column) >= len(column)
    ]
    if len(set(labels.values())) == 1:
        names[min(labels)] = "label"
    if labels and len(prose) == 1:
        names[prose[0]] = "text"
    return names


def numbered(number: int) -> str:
    return f"column_{number}"


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)
