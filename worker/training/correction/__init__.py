"""Adapt a model of any kind to a user's labels, without making it worse.

The model stays frozen. Each output that the rows teach gets a term for each of their languages,
which `worker.scorers.correction` serves. Whatever has no term stays exactly as it was.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from worker.errors import FileError
from worker.evaluation.metrics import macro_f1
from worker.inputs import ReadOptions
from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.bundle import Bundle, write_bundle
from worker.scorers.correction.terms import tables_file
from worker.scorers.hasoc import HOF
from worker.scorers.manifest import Correction, DataSource, Manifest, Term
from worker.settings import Settings
from worker.training.correction.comparison import comparison, notes_on
from worker.training.correction.lessons import Lesson, learn
from worker.training.correction.trial import Trial
from worker.training.reading import read_distinct
from worker.training.recipe import CorrectionRecipe
from worker.training.selection import taught_outputs

_LEAST_OF_A_LANGUAGE = 0.05  # A rarer tag in the rows may be only the detector's mistake.


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` found. `bundle` is a manifest and its files, or None if there is a `refusal`."""

    comparison: str
    bundle: tuple[Manifest, dict[str, bytes]] | None = None
    refusal: str | None = None

    def write(self, out: Path) -> Manifest:
        """Write the new bundle. Raises `FileError` if the rows gave no safe one."""
        if not self.bundle:
            raise FileError(f"no model was written (--force writes one). {self.refusal}")
        manifest, files = self.bundle
        manifest = manifest.model_copy(update={"name": out.resolve().name})
        write_bundle(out, manifest, files)
        return manifest


def adapt(
    recipe: CorrectionRecipe,
    files: Sequence[Path],
    init: Bundle,
    *,
    options: ReadOptions,
    settings: Settings,
    force: bool = False,
) -> Adaptation:
    """Fit a correction to `init`, or carry its own on. `force` keeps even a harmful change."""
    recipe = recipe.model_copy(update={"preprocessing": init.manifest.preprocessing})
    rows, credits = read_distinct(recipe, files, options, settings)
    taught = taught_outputs(recipe, rows, may_lack_labels=True)
    known = {output.name: output for output in init.manifest.outputs}
    outputs = known | {each.name: each for each in taught if each.name not in known}
    with threadpool_limits(settings.threads):
        trial = Trial(init, rows, list(outputs.values()), settings)
        lessons: list[Lesson] = []
        for output in (outputs[each.name] for each in taught):
            is_own = output in init.manifest.uncorrected_outputs
            for lang in trial.languages if is_own else [None]:
                term, new = Term(output=output.name, language=lang), output.name not in known
                if lesson := learn(trial, output, term, recipe, new=new, force=force):
                    lessons.append(lesson)
    notes = [note for each in lessons for note in notes_on(each, forced=force)]
    if not any(each.strength and not outputs[each.term.output].parent for each in lessons):
        refusal, *rest = notes or ["No language has enough labelled posts"]
        return Adaptation(comparison(trial, lessons, rest), refusal=refusal)
    manifest = _manifest(init, recipe, trial, lessons, credits)
    bundled = init.files() | tables_file(trial.tables)
    return Adaptation(comparison(trial, lessons, notes), (manifest, bundled))


def _manifest(
    init: Bundle,
    recipe: CorrectionRecipe,
    trial: Trial,
    lessons: Sequence[Lesson],
    credits: list[DataSource],
) -> Manifest:
    start = init.manifest
    frozen = start.correction.model if start.correction else init.id
    scored = [each for each in lessons if each.term.output == HOF.name]
    held_out = [each.after for each in scored]
    measured = scored and all(each.freedom.may_raise for each in scored)
    learnt = {term.output for term in trial.tables}
    tags = Counter(trial.rows.langs[trial.row_languages != ""])
    common = {tag for tag, n in tags.items() if n >= _LEAST_OF_A_LANGUAGE * len(trial.rows)}
    changes = {
        "correction": Correction(model=frozen, languages=trial.languages, terms=list(trial.tables)),
        "outputs": [each for each in trial.outputs if each.name in learnt or each in start.outputs],
        "languages": sorted({*start.languages, *common} - {UNKNOWN_LANGUAGE}),
        "validation_f1": float(macro_f1(np.sum(held_out, axis=0))) if measured else None,
        "sources": start.sources + credits,
        "recipe": recipe.model_dump(mode="json", exclude={"sources", "parts", *recipe.KEPT}),
    }
    return start.model_copy(update=changes)
