"""Turn a recipe and labelled files into a bundle: read, merge duplicates, fit, calibrate, write."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from worker.errors import FileError, SettingsError
from worker.inputs import ReadOptions
from worker.scorers.bundle import Bundle, check_writable, write_bundle
from worker.scorers.hasoc import HOF
from worker.scorers.language import LanguageDetector
from worker.scorers.manifest import LANGUAGES, Manifest
from worker.scorers.outputs import Output, columns
from worker.settings import Settings
from worker.training import boosted, cbigru, linear, quantised, transformer
from worker.training.adapting import inherit_recipe, network_of, rehearse
from worker.training.calibration import calibrate
from worker.training.job import Fitted, Job
from worker.training.reading import read_distinct
from worker.training.recipe import ModelRecipe, Recipe
from worker.training.selection import refined_outputs, taught_outputs

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    files: Sequence[Path],
    out: Path,
    *,
    options: ReadOptions,
    settings: Settings,
    init: Bundle | None = None,
) -> Manifest:
    """Train on `files` and on the recipe's own sources, and write the bundle to `out`.

    `init` is a network to fine-tune. `correction.adapt` is the safer way to build on a model.
    """
    if recipe.kind == "correction":
        raise SettingsError(
            "this recipe adapts a model: name one, as in --init default, or to train a new "
            "model give another recipe, such as linear"
        )
    check_writable(out)
    if init:
        init = network_of(init)
        recipe = inherit_recipe(recipe, init)
    stage = recipe.first_stage if recipe.kind == "boosted" or recipe.kind == "quantised" else None
    first = Bundle.open(stage.model) if stage else None
    hof_labels = recipe.hof_labels if recipe.kind == "transformer" else []
    language_table = _language_table(recipe, init or first)

    rows, credits = read_distinct(recipe, files, options, settings)
    taught = taught_outputs(recipe, rows, may_lack_labels=bool(init)) if credits else [HOF]
    if hof_labels:
        taught = [HOF]
    if first:
        taught = refined_outputs(recipe, taught, first.manifest)
    base = init or first
    outputs = {each.name: each for each in (base.manifest.outputs if base else [])}
    outputs |= {each.name: each for each in taught}
    if init:
        rows = rehearse(init, rows, taught, settings)
    fitting = [each for each in outputs.values() if not first or each in taught]
    with threadpool_limits(settings.threads):
        fitted = _fit(recipe, Job(rows, fitting, settings, init, first))
    calibrated, f1 = _calibrate(recipe, taught, fitted, columns(fitting))

    bundled = fitted.files | {LANGUAGES: language_table}
    if stage and first:
        stage = stage.model_copy(update={"model": first.manifest.name, "sha256": first.sha256})
        bundled |= first.as_first_stage()
    manifest = Manifest(
        name=out.resolve().name,
        kind=recipe.kind,
        preprocessing=recipe.preprocessing,
        parts=recipe.parts,
        encoders=fitted.encoders,
        first_stage=stage,
        hof_labels=hof_labels,
        outputs=list((outputs | calibrated).values()),
        languages=sorted({*rows.languages, *(init.manifest.languages if init else [])}),
        validation_f1=f1,
        sources=(init.manifest.sources if init else []) + credits,
        recipe=_for_the_record(recipe),
    )
    write_bundle(out, manifest, bundled)
    return manifest


def _fit(recipe: ModelRecipe, job: Job) -> Fitted:
    match recipe.kind:
        case "cbigru":
            return cbigru.fit(recipe, job)
        case "linear":
            return linear.fit(recipe, job)
        case "boosted":
            return boosted.fit(recipe, job)
        case "transformer":
            return transformer.fit(recipe, job)
        case "quantised":
            return quantised.fit(recipe, job)


def _calibrate(
    recipe: Recipe, taught: Sequence[Output], fitted: Fitted, where: dict[str, slice]
) -> tuple[dict[str, Output], float | None]:
    """Return the parentless outputs, calibrated and by name, and the macro-F1 of HOF."""
    thresholds = {HOF.name: recipe.threshold, **recipe.harm_thresholds}
    calibrated, f1 = {}, {}
    for output in (each for each in taught if not each.parent):
        name, logits = output.name, fitted.logits[:, where[output.name].start]
        if name == HOF.name:
            output = output.model_copy(update={"language_thresholds": recipe.language_thresholds})
        calibrated[name], f1[name] = calibrate(
            output, logits, fitted.held_out, thresholds.get(name)
        )
        if name != HOF.name and f1[name] is not None:
            threshold = calibrated[name].threshold
            log.info("harm %r: threshold %s, validation macro-F1 %.3f", name, threshold, f1[name])
    return calibrated, f1.get(HOF.name)


def _language_table(recipe: Recipe, base: Bundle | None) -> bytes:
    """Return the recipe's table, or that of the model that is built on, or the default model's."""
    if not (path := recipe.language_table):
        return (base or Bundle.open("default")).read(LANGUAGES)
    try:
        table = path.read_bytes()
        LanguageDetector(table, recipe.preprocessing).detect(["good morning"])
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a language table"
        raise FileError(
            f"cannot read {path} ({cause}): give a CSV with a word and its cost in each language"
        ) from None
    return table


def _for_the_record(recipe: Recipe) -> dict[str, Any]:
    """Return the recipe without this machine's paths, or what has its own field in the manifest."""
    own_fields = {"sources", "encoder", "encoders", "first_stage", "language_table", "parts"}
    record = recipe.model_dump(mode="json", exclude=own_fields)
    if recipe.kind == "cbigru":
        file, encoder = recipe.vectors.file, recipe.vectors.encoder
        if file:
            record["vectors"]["file"] = file.name
        if encoder and Path(encoder).is_dir():
            record["vectors"]["encoder"] = Path(encoder).name
    return record
