"""The old model beside the new one, in words and figures for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from worker.errors import printable
from worker.evaluation.metrics import macro_f1
from worker.training.correction.fitting import Floats
from worker.training.correction.languages import FEWEST_OF_A_LANGUAGE
from worker.training.correction.lessons import Lesson
from worker.training.correction.trial import Trial

_SAMPLE = "a random sample of the posts that were passed, which review.audit collects"


def comparison(trial: Trial, lessons: Sequence[Lesson], notes: Sequence[str]) -> str:
    """Return a table of the held-out figures, the probes, and the notes."""
    table = [["output", "language", "posts", "macro-F1", "precision", "recall"]]
    table += [[*_name(each), str(each.posts), *_figures(each)] for each in lessons]
    old, new = trial.wrong_probes(trial.old), trial.wrong_probes(trial.new)
    probes = [["language", "probes", "wrong"]]
    probes += [
        [lang, str(count), f"{old[lang]} -> {new[lang]}"]
        for lang, count in Counter(trial.probes.langs).items()
    ]
    if left := int((trial.row_languages == "").sum()):
        rare = f"a language with under {FEWEST_OF_A_LANGUAGE} posts, which stays as it was"
        notes = [*notes, f"Posts left out for seeming to be in {rare}: {left}"]
    blocks = [
        ["Held-out posts, old -> new:", *_aligned(table)],
        ["Built-in probes, old -> new:", *_aligned(probes)],
        [f"{note}." for note in notes],
    ]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def notes_on(lesson: Lesson, *, forced: bool) -> list[str]:
    """Say what held a term back, or would have but for `--force`, and what to do about it."""
    return ["{} in {}: {}".format(*_name(lesson), note) for note in _notes(lesson, forced)]


def _notes(lesson: Lesson, forced: bool) -> Iterator[str]:
    may_raise, may_lower = lesson.freedom
    if not (may_raise or may_lower):
        yield (
            "the rows are mostly the model's mistakes, from which it would learn to invert itself. "
            f"Add the flags that were upheld, and {_SAMPLE}"
        )
        return
    if lesson.harm and not lesson.strength:
        yield f"the change {lesson.harm}. Check the labels, or add more posts"
        return
    if lesson.harm:
        kept = "it is kept all the same" if forced else f"{lesson.strength:.0%} of it is kept"
        yield f"the whole change {lesson.harm}, and {kept}"
    if not may_raise:
        assert lesson.before is not None
        upheld = min(lesson.after[1, 1] / lesson.before[1, 1], 1)
        effect = "nothing checks its new flags" if forced else "it learns only to flag less"
        yield (
            f"the rows have no sample of ordinary posts, so recall is unknown and {effect}; "
            f"it keeps {upheld:.0%} of the upheld flags. To learn from misses, add {_SAMPLE}"
        )
    if not may_lower:
        effect = "nothing checks the flags it drops" if forced else "it learns only to flag more"
        yield f"the rows have too few flags that were upheld, so {effect}"


def _name(lesson: Lesson) -> tuple[str, str]:
    return lesson.term.output, lesson.term.language or "all"


def _figures(lesson: Lesson) -> Iterator[str]:
    def of(confusion: Floats | None) -> list[str]:
        if confusion is None:
            return ["new"] * 3
        f1, precision, recall = f"{macro_f1(confusion):.3f}", "", ""
        if len(confusion) == 2:
            wholes = confusion[:, 1].sum(), confusion[1].sum()
            precision, recall = (f"{confusion[1, 1] / n:.3f}" if n else "none" for n in wholes)
        return [f1, precision, recall] if lesson.freedom.may_raise else ["", precision, ""]

    for old, new in zip(of(lesson.before), of(lesson.after), strict=True):
        yield f"{old} -> {new}" if new else "-"


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in table]
