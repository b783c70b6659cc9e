"""Find a table's header below any title rows, or name the columns of a table that has none."""

from collections.abc import Sequence
from statistics import mode

from worker.inputs.files.rows import ReadOptions
from worker.inputs.files.vocabulary import LABELS, TEXT_NAMES, key, usual_names

# How many rows are looked at to tell how a file is laid out.
HEAD_LENGTH = 30
# Further down than this, a row with a single usual name is taken for a post.
_MOST_TITLES = 2

Cells = Sequence[str]


def count_names(cells: Cells, options: ReadOptions) -> int:
    """Count the cells that are usual column names, or names that the options give."""
    return len(usual_names(cells, options.text_column, options.label_column))


def is_surely_header(index: int, cells: Cells, options: ReadOptions) -> bool:
    """Whether the row at `index` has two column names, or is the first and has `text`."""
    is_first_with_text = index == 0 and "text" in map(key, cells)
    return is_first_with_text or count_names(cells, options) > 1


def header_rank(index: int, cells: Cells, options: ReadOptions) -> tuple[int, bool, bool]:
    """Rank the row at `index` as a header: higher is likelier, and a leading 0 rules it out."""
    count = count_names(cells, options)
    if count == 0 or (count == 1 and index > _MOST_TITLES):
        return 0, False, False
    return count, any(key(cell) in TEXT_NAMES for cell in cells), _filled(cells) > 1


def find_header(head: Sequence[Cells], options: ReadOptions) -> int | None:
    """Return the index of the header among a table's first rows, or None if there is none."""
    ranks = [header_rank(index, cells, options) for index, cells in enumerate(head)]
    index = ranks.index(max(ranks))
    # Rows above the header are dropped, so they must be too narrow to be posts.
    widest_title = max(_filled(head[index]) - 1, 2 if ranks[index][0] > 1 else 0)
    index = next((n for n in range(index) if _filled(head[n]) > widest_title), index)
    header, count = head[index], ranks[index][0]
    if count == 0 or (count == 1 and any(cell.strip().isdecimal() for cell in header)):
        return None
    return index


def header_names(header: Cells) -> list[str]:
    """Return the columns' names in lower case, with none empty and none repeated."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell.strip().lower() or numbered_name(number)
        # The suffix is punctuation, so that two columns named `text` still count as a tie.
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def guess_names(head: Sequence[Cells]) -> list[str]:
    """Name the columns of a table with no header, using `text` and `label` if the values fit.

    Only a column that is all labels shows that the first row is not a header of unusual names.
    """
    width = mode(map(len, head))
    names = [numbered_name(number) for number in range(1, width + 1)]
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


def numbered_name(number: int) -> str:
    """The name of a column that has none, from its number."""
    return f"column_{number}"


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)
