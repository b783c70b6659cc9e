"""Choose a new model's outputs, from its recipe and the labels that its rows have."""

import logging
from collections.abc import Sequence

from worker.errors import FileError, SettingsError
from worker.scorers.hasoc import CATEGORY, HEADS, HOF
from worker.scorers.manifest import Manifest
from worker.scorers.outputs import Output
from worker.training.dataset import Dataset
from worker.training.recipe import FEWEST_OF_A_LABEL, Recipe

log = logging.getLogger(__name__)


def taught_outputs(recipe: Recipe, rows: Dataset, *, may_lack_labels: bool) -> list[Output]:
    """Return the outputs that the recipe wants and the rows have enough labels for.

    `may_lack_labels` accepts rows that have only harms, for a model that already knows HOF.
    """
    present = [name for name in rows.targets if name not in {o.name for o in HEADS.values()}]
    for name in (name for names in recipe.category_harms.values() for name in names):
        if name not in present:
            raise SettingsError(f"category_harms names '{name}', which no row has")
    harms = _harms(recipe, rows, present)
    if unknown := set(recipe.harm_thresholds) - {harm.name for harm in harms}:
        raise SettingsError(f"harm_thresholds names '{min(unknown)}', which is not being learnt")
    if may_lack_labels and harms and not rows.class_shares(HOF).any():
        return harms
    _check_both_labels(rows)
    children = [output for head, output in HEADS.items() if output.parent and head in recipe.heads]
    varied = [each for each in children if len(set(rows.weighted_classes(each).classes)) > 1]
    return [HOF, *varied, *harms]


def refined_outputs(recipe: Recipe, taught: Sequence[Output], first: Manifest) -> list[Output]:
    """Return those of the `taught` outputs that a cascade's second stage learns.

    Most posts never leave the `first` stage, so a cascade has no output that this stage lacks.
    """
    known = {output.name for output in first.outputs}
    harms = [output.name for output in taught[1:] if not output.parent]
    for name in (name for name in harms if name not in known):
        problem = f"the first stage has no harm '{name}'"
        if recipe.harms is not None:
            raise SettingsError(f"{problem}: train that model with it first")
        log.warning("%s, so the cascade leaves it out", problem)
    wanted = {HOF.name, *harms, *([CATEGORY.name] if recipe.category_harms else [])}
    return [output for output in taught if output.name in wanted & known]


def _harms(recipe: Recipe, rows: Dataset, present: Sequence[str]) -> list[Output]:
    found = []
    for name in dict.fromkeys(present if recipe.harms is None else recipe.harms):
        output = Output(name=name)
        no, yes = rows.class_shares(output).sum(axis=0) if name in present else (0, 0)
        if min(no, yes) >= FEWEST_OF_A_LABEL:
            found.append(output)
            continue
        problem = (
            f"{int(yes)} distinct posts have the harm {name!r} and {int(no)} are known not to, "
            f"and training needs {FEWEST_OF_A_LABEL} or more of each"
        )
        if recipe.harms is not None:
            raise FileError(f"{problem}: add some, or check --harm")
        log.warning("%s, so the model leaves it out", problem)
    return found


def _check_both_labels(rows: Dataset) -> None:
    shares = rows.targets[HOF.name][rows.validates]
    for label, count in ("HOF", (shares >= 0.5).sum()), ("NOT", (shares < 0.5).sum()):
        if count < FEWEST_OF_A_LABEL:
            raise FileError(
                f"{count} distinct posts are labelled {label}, and training needs "
                f"{FEWEST_OF_A_LABEL} or more: add some, or check --label-column"
            )
