"""Learn one term, as far as the rows can vouch for it and the probes allow."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import fisher_exact, mannwhitneyu

from worker.evaluation.metrics import macro_f1
from worker.scorers.correction.terms import BUCKETS, Table
from worker.scorers.manifest import Term
from worker.scorers.outputs import Output, columns
from worker.scorers.parts import Logits
from worker.training.calibration import calibrate
from worker.training.correction.fitting import Floats, Freedom, Problem, fit_term
from worker.training.correction.trial import Trial
from worker.training.dataset import Dataset
from worker.training.recipe import CorrectionRecipe

_STRENGTHS = 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32  # The shares of a harmful change that are tried.
_NOISE = 0.002  # A held-out figure may fall by so much, and still count as no worse.
# How many more of a language's probes may be wrong than with no correction at all. The user's own
# languages have more room, since their moderators' standard may differ from the probes'.
_SPARE_PROBES, _SPARE_TAUGHT_PROBES = 1, 3
_GUESSING = 1 / 3  # A model that gets more of them wrong does not know the language.
# A side of the threshold is vouched for by so many rows that agree with the model, and this share.
_FEWEST_AGREEING, _LEAST_HARMLESS, _LEAST_UPHELD = 3, 0.2, 0.1
_NO_ACCIDENT, _RANKS_BY_CHANCE = 0.001, 0.02  # p-values
_ENOUGH_TO_TELL = 50  # rows of each label
# With no sample of the passed posts, the worth of a true flag is unknown, and is put this high.
_FALSE_FLAGS_FOR_A_TRUE_ONE = 7
_BIAS_SCALE, _NEW_BIAS_SCALE = 0.3, 3


@dataclass(frozen=True)
class Lesson:
    """What one term learnt. `before` and `after` are held-out [truth, prediction] matrices."""

    term: Term
    posts: int
    freedom: Freedom
    before: Floats | None  # None for a new output.
    after: Floats
    strength: float  # The share of the fitted change that was kept.
    harm: str | None  # What the whole change would do, if that is bad.


class _Change(NamedTuple):
    """A change that was fitted without the parts that it is to score."""

    parts: NDArray[np.intp]
    table: Table


def learn(
    trial: Trial, output: Output, term: Term, recipe: CorrectionRecipe, *, new: bool, force: bool
) -> Lesson | None:
    """Fit `term`, and put what is kept of it into `trial`. Returns None if no row teaches it."""
    rows, where = trial.rows, columns(trial.outputs)[output.name]
    shares = rows.class_shares(output) * rows.weights_for(output)[:, None]
    mine = trial.taught_rows(term) & shares.any(axis=1)
    if mine.sum() < recipe.folds:
        return None
    truth = shares.shape[1] - 1 - shares[:, ::-1].argmax(axis=1)  # A share of one half is a yes.
    old = trial.predicted(trial.old, output)[: len(rows)]
    judged = not (new or output.parent)
    freedom = _freedom(rows[mine], truth[mine], old[mine]) if judged else Freedom()
    # Counting each row for all the posts that it stands for would let a few audited ones decide.
    targets = shares * (mine * np.sqrt(rows.stands_for.clip(min=1)))[:, None]
    counts = rows.weights * rows.stands_for if judged and freedom.may_raise else targets.sum(axis=1)

    def confusion(logits: Logits) -> Floats:
        classes = shares.shape[1]
        cells = classes * truth + trial.predicted(logits, output)[: len(rows)]
        return np.bincount(cells, counts * mine, classes**2).reshape(classes, -1).astype(float)

    before = confusion(trial.old)
    if not (any(freedom) or force):
        return Lesson(term, int(mine.sum()), freedom, before, before, 0, None)
    odds = _break_even_odds(before) if judged and freedom.may_raise else 1
    if not (freedom.may_raise or force):
        targets[:, 1] *= _FALSE_FLAGS_FOR_A_TRUE_ONE
    bias_scale = _NEW_BIAS_SCALE if new else _BIAS_SCALE * (freedom.may_raise or force)
    start = trial.tables.get(term, np.zeros((BUCKETS + 1, len(output.labels)), np.float32))
    without = trial.new[:, where] - trial.features.shifts(start) * trial.applies(term)[:, None]
    problem, slope = _problem(trial, output, term, without, targets, odds), output.calibration.slope

    def fit(problem: Problem) -> Table:
        bounds = Freedom() if force else freedom
        change = fit_term(problem, start * slope, bounds, recipe.penalty, bias_scale)
        return change / np.float32(slope)

    folds = np.full(len(rows) + len(trial.probes), -1)
    folds[np.flatnonzero(mine)] = rows[mine].folds(recipe.folds, recipe.seed)
    changes = [
        _Change(
            np.flatnonzero((folds[trial.parts.owners] == fold) & trial.applies(term)),
            fit(problem.without(folds == fold) if fold >= 0 else problem),
        )
        for fold in range(-1, recipe.folds)
    ]

    def changed(strength: float) -> Logits:
        logits = trial.new.copy()
        for parts, table in changes:
            shifts = trial.features[parts].shifts(start + np.float32(strength) * table)
            logits[parts, where] = without[parts] + shifts
        return logits

    def harm_of(logits: Logits) -> str | None:
        if new:
            return None
        if _merit(confusion(logits), freedom) < _merit(before, freedom) - _NOISE:
            return "is worse on held-out posts"
        return _failed_probes(trial, logits) if output == trial.outputs[0] else None

    whole = changed(1)
    harm: str | None
    # Misses with no ordinary posts beside them would make any model seem to rank backwards.
    fair = np.flatnonzero(mine & (freedom.may_raise | (old == 1)) & (counts > 0))
    if judged and _is_chance(trial.by_post(whole, output)[fair, 0], truth[fair]):
        harm, strength = "ranks held-out posts no better than chance", float(force)
    else:
        harm = harm_of(whole)
        weaker = (each for each in _STRENGTHS if not harm_of(changed(each)))
        strength = next(weaker, 0) if harm and not force else 1
    if strength:
        trial.new = changed(strength)
        trial.tables[term] = start + np.float32(strength) * changes[0].table
    if new and not output.parent:
        held_out = trial.by_post(trial.new, output)[: len(rows), 0]
        position = trial.outputs.index(output)
        trial.outputs[position] = output = calibrate(output, held_out, rows, None)[0]
    after = confusion(trial.new)
    return Lesson(term, int(mine.sum()), freedom, None if new else before, after, strength, harm)


def _freedom(rows: Dataset, truth: NDArray[np.intp], flagged: NDArray[np.intp]) -> Freedom:
    """Say which way these rows can safely move a model.

    Raising scores takes a fair sample of the posts that are passed, to show what else would be
    flagged. Lowering them takes flags that were upheld, to show what would be lost.
    """
    passed = np.bincount(truth[(flagged == 0) & rows.at_random], minlength=2)
    flags = np.bincount(truth[flagged == 1], minlength=2)
    may_raise = passed[0] >= max(_FEWEST_AGREEING, _LEAST_HARMLESS * passed.sum())
    may_lower = flags[1] >= max(_FEWEST_AGREEING, _LEAST_UPHELD * flags.sum())
    # In any real stream, a flagged post is likelier to be abusive than a passed one.
    if may_raise and fisher_exact([passed, flags], alternative="less").pvalue < _NO_ACCIDENT:
        return Freedom(False, False)
    # If it is hardly so, and most of the passed posts are abusive, they were picked for that.
    if min(passed[1], flags[1]) >= _ENOUGH_TO_TELL and passed[1] > passed[0]:
        may_raise &= fisher_exact([passed, flags], alternative="greater").pvalue < _NO_ACCIDENT
    return Freedom(bool(may_raise), bool(may_lower))


def _is_chance(logits: Logits, truth: NDArray[np.intp]) -> bool:
    """Whether many labels have nothing to do with the logits, as when two columns were mixed up.

    Flagging at random, as often as such labels say HOF, can still raise macro-F1.
    """
    yes, no = logits[truth == 1], logits[truth == 0]
    if min(len(yes), len(no)) < _ENOUGH_TO_TELL:
        return False
    return bool(mannwhitneyu(yes, no, alternative="greater").pvalue > _RANKS_BY_CHANCE)


def _break_even_odds(confusion: Floats) -> float:
    """Return the odds of abuse from which flagging a post raises macro-F1.

    They are the ratio of its slopes: what a false flag costs, to what a true one gains.
    """
    (passed, false), (missed, caught) = confusion + 0.5
    wrong = false + missed
    yes, no = (2 * caught + wrong) ** -2, (2 * passed + wrong) ** -2
    odds = (caught * yes + (passed + wrong) * no) / ((caught + wrong) * yes + passed * no)
    return float(np.clip(odds, 1 / _FALSE_FLAGS_FOR_A_TRUE_ONE, 1))


def _merit(confusion: Floats, freedom: Freedom) -> float:
    """Return macro-F1, or where that cannot be known, minus the mean cost of the mistakes."""
    if freedom.may_raise:
        return float(macro_f1(confusion))
    cost = confusion[0, 1] / _FALSE_FLAGS_FOR_A_TRUE_ONE + confusion[1, 0]
    return -float(cost / confusion.sum())


def _failed_probes(trial: Trial, logits: Logits) -> str | None:
    """Probes are held against the frozen model too, so that small losses cannot add up."""
    frozen, old, new = map(trial.wrong_probes, (trial.frozen, trial.old, logits))
    for lang, wrong in new.items():
        if frozen[lang] > _GUESSING * (trial.probes.langs == lang).sum():
            continue
        spare = _SPARE_TAUGHT_PROBES if lang in trial.languages else _SPARE_PROBES
        if wrong > max(old[lang], frozen[lang] + spare):
            return f"gets {wrong} probes in '{lang}' wrong, up from {old[lang]}"
    return None


def _problem(
    trial: Trial, output: Output, term: Term, logits: Logits, targets: Floats, odds: float
) -> Problem:
    """Pose the fit in calibrated logits, shifted so that the threshold stands at these `odds`."""
    targets = np.pad(targets, ((0, len(trial.probes)), (0, 0)))
    owners, taught = trial.parts.owners, targets.sum(axis=1) > 0
    if output.parent:
        leader = trial.new[:, columns(trial.outputs)[output.parent]]
        parts = replace(trial.parts, logits=leader.copy()).worst(len(targets), 0)[taught]
        parts = parts[parts >= 0]
    else:
        parts = np.flatnonzero(taught[owners])
    margins = logits[parts] - trial.floors(output)[owners[parts], None]
    offsets = output.calibration.slope * margins + np.log(odds)
    applies = trial.applies(term)[parts]
    return Problem(trial.features[parts], owners[parts], offsets, applies, targets)
