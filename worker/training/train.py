"""From a recipe and labelled files to a bundle: read, drop duplicates, fit, calibrate, write."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from worker.errors import FileError, SettingsError
from worker.inputs import ReadOptions
from worker.scorers.bundle import Bundle, check_writable, write_bundle
from worker.scorers.hasoc import HEADS
from worker.scorers.language import LanguageDetector
from worker.scorers.manifest import LANGUAGES, Manifest
from worker.settings import Settings
from worker.training import boosted, cbigru, linear, transformer
from worker.training.calibration import calibrate
from worker.training.dataset import read_dataset
from worker.training.job import Fitted, Job
from worker.training.recipe import Recipe, Source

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
    """Train on `files` and on the recipe's own sources, and write the bundle to `out`."""
    check_writable(out)
    if init:
        recipe = _continuing(init, recipe)
    language_table = _language_table(recipe, init)
    hof_labels = recipe.hof_labels if recipe.kind == "transformer" else []
    sources = _sources(recipe, files, settings)
    if not (sources or hof_labels):
        raise SettingsError("there is nothing to train on: name one or more labelled files")
    read, credits = read_dataset(sources, options, strip=recipe.strip, data=settings.data)
    rows = read.distinct(recipe.preprocessing)
    if sources:
        rows.check_both_labels()
    heads = rows.heads([] if hof_labels else recipe.heads)
    languages = rows.languages
    if recipe.kind == "boosted" and recipe.first_stage:
        heads = Bundle.open(recipe.first_stage.model).manifest.heads
    if init:
        heads = [*heads, *init.manifest.heads]
        languages = sorted({*languages, *init.manifest.languages})
        credits = init.manifest.sources + credits
    log.info("%d posts, after dropping %d duplicate or empty", len(rows), len(read) - len(rows))

    outputs = [output for head, output in HEADS.items() if head in heads]
    with threadpool_limits(settings.threads):
        fitted = _fit(recipe, Job(rows, outputs, settings, init))
    counted = fitted.held_out.validates
    calibration, threshold, f1 = calibrate(
        fitted.logits[counted, 0], fitted.held_out[counted], recipe.threshold
    )
    outputs[0] = outputs[0].model_copy(
        update={
            "calibration": calibration,
            "threshold": threshold,
            "language_thresholds": recipe.language_thresholds,
        }
    )
    manifest = Manifest(
        name=out.resolve().name,
        kind=recipe.kind,
        preprocessing=recipe.preprocessing,
        parts=recipe.parts,
        encoders=fitted.encoders,
        first_stage=fitted.first_stage,
        hof_labels=hof_labels,
        outputs=outputs,
        languages=languages,
        validation_f1=f1,
        sources=credits,
        recipe=_for_the_record(recipe),
    )
    write_bundle(out, manifest, fitted.files | {LANGUAGES: language_table})
    return manifest


def _fit(recipe: Recipe, job: Job) -> Fitted:
    match recipe.kind:
        case "cbigru":
            return cbigru.fit(recipe, job)
        case "linear":
            return linear.fit(recipe, job)
        case "boosted":
            return boosted.fit(recipe, job)
        case "transformer":
            return transformer.fit(recipe, job)


def _language_table(recipe: Recipe, init: Bundle | None) -> bytes:
    if not (path := recipe.language_table):
        return (init or Bundle.open("default")).read(LANGUAGES)
    try:
        table = path.read_bytes()
        LanguageDetector(table)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a language table"
        raise FileError(
            f"cannot read {path} ({cause}): give a CSV with a word and its cost in each language"
        ) from None
    return table


def _for_the_record(recipe: Recipe) -> dict[str, Any]:
    """The recipe without this machine's paths. Sources and encoders have fields of their own."""
    record = recipe.model_dump(
        mode="json",
        exclude={"sources", "encoder", "encoders", "first_stage", "language_table", "parts"},
    )
    if recipe.kind == "cbigru":
        file, encoder = recipe.vectors.file, recipe.vectors.encoder
        if file:
            record["vectors"]["file"] = file.name
        if encoder and Path(encoder).is_dir():
            record["vectors"]["encoder"] = Path(encoder).name
    return record


def _continuing(init: Bundle, recipe: Recipe) -> Recipe:
    """The recipe, with what the starting weights depend on taken from their bundle."""
    start = init.manifest
    if start.kind != recipe.kind or start.kind not in ("cbigru", "transformer") or start.hof_labels:
        raise SettingsError(
            "--init adapts a cbigru or a fine-tuned model with a recipe of the same kind, not a "
            f"{start.kind} model with a {recipe.kind} recipe: leave out --init, or --recipe"
        )
    kept = {"preprocessing": start.preprocessing, "parts": start.parts}
    return recipe.model_copy(update=kept)


def _sources(recipe: Recipe, files: Sequence[Path], settings: Settings) -> list[Source]:
    sources = [Source(file=file) for file in files]
    for source in recipe.sources:
        if not (settings.data or source.file.is_absolute()):
            raise SettingsError(f"the recipe reads {source.file}: set POSTSIEVE_DATA to its folder")
        sources.append(source.model_copy(update={"file": Path(settings.data or "", source.file)}))
    return sources
