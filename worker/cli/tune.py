"""`postsieve tune`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from worker.cli.files import (
    FILE,
    Unreadable,
    check_writable,
    identified,
    model_option,
    policy_option,
    reads_files,
    writing,
)
from worker.errors import FileError, SettingsError, printable
from worker.inputs import ReadOptions, read_examples
from worker.records import Label, Post
from worker.settings import Settings

if TYPE_CHECKING:
    from worker.evaluation.forecast import Estimate, Forecast

# A comma only between thousands: to a German, 0,5% is a half.
_NUMBER = r"([1-9]\d{0,2}(?:,\d{3})+|\d*\.?\d+)"


class _Share(click.ParamType):
    """A share such as `2%` or `n/N`. It converts to the fraction, and to N if that was given."""

    name = "share"

    def convert(self, value: str, param: Any, ctx: Any) -> tuple[float, float | None]:
        if match := re.fullmatch(rf"{_NUMBER}(?:(%)|/{_NUMBER})?", value.replace(" ", "")):
            count, *total = (float(n.replace(",", "")) for n in match.group(1, 3) if n)
            whole = total[0] if total else 100 if match[2] else 1
            if 0 < count < whole:
                return count / whole, whole if total else None
        raise click.BadParameter(
            f"{value!r} is not a share between none and all: write 2%, 0.02 or 2000/100000"
        )


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
@click.option("--budget", type=_Share(), help="How much to flag: 2%, or 2000/1000000 a day.")
@click.option("--precision", type=_Share(), help="How many flags must be right; needs labels.")
@click.option("--by-language", is_flag=True, help="Meet the goal in each language.")
@click.option("--per-day", type=click.IntRange(1), metavar="N", help="Your posts a day.")
@click.option("--out", type=click.Path(path_type=Path), help="[default: standard output]")
@model_option
@policy_option
@reads_files(labels=True)
def tune(
    files: Sequence[Path],
    budget: tuple[float, float | None] | None,
    precision: tuple[float, float | None] | None,
    by_language: bool,
    per_day: float | None,
    out: Path | None,
    model: str | None,
    policy: Path | None,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Write the policy that meets a goal on a random sample of your posts.

    The rules of the current policy are kept, but for its default threshold.
    """
    from worker.classifier import Classifier
    from worker.evaluation.forecast import forecast
    from worker.evaluation.tuning import Budget, Precision, score_sample, tuned
    from worker.policy.rules import as_toml

    goal: Budget | Precision
    unreadable = Unreadable()
    if budget and not precision:
        goal, per_day = Budget(budget[0]), per_day or budget[1]
        batches = unreadable.posts_in(files, options, settings.batch_size)
        posts: Iterator[tuple[Post, Label | None]] = ((p, None) for each in batches for p in each)
    elif precision and not budget:
        goal, posts = Precision(precision[0]), _labelled(files, options)
    else:
        raise click.UsageError("give one goal: --budget 2%, or --precision 90%")
    base = policy or settings.policy
    if out:
        _check_nothing_is_lost(out, base)
        check_writable(out, files, "--out")
    classifier = Classifier.load(model, policy=base, settings=settings)
    sample = score_sample(classifier, posts)
    found, unmet = tuned(classifier.policy, sample, goal, by_language=by_language)
    rules = found.rules.model_copy(update={"tuned_for": classifier.bundle.id})
    expected = forecast(found, sample)
    notes = [f"Tuned for {goal} on {len(sample):,} posts. Expected, with 95% intervals:"]
    notes += _described(expected, per_day)
    if unmet:
        notes.append(f"The goal cannot be met, or measured, in {', '.join(unmet)} alone.")
    text = as_toml(rules, notes, named=base is not None and rules.name != base.stem)
    if out:
        with writing(out, "--out"):
            out.write_text(text, "utf-8")
        notes.append(printable(f"Serve it with POSTSIEVE_POLICY={out}"))
        click.echo("\n".join([*notes, f"Its default threshold is {rules.thresholds.default}."]))
    else:
        click.echo(text.encode(), nl=False)
    unreadable.exit_if_any()


def _labelled(files: Sequence[Path], options: ReadOptions) -> Iterator[tuple[Post, Label | None]]:
    for file in files:
        found = False
        for number, each in enumerate(read_examples(None if str(file) == "-" else file, options)):
            if each.label:
                found = True
                yield identified(each.post, str(file), number), each.label
        if not found:
            raise FileError(f"{file} has no labels: give --label-column, or tune for a --budget")


def _check_nothing_is_lost(out: Path, base: Path | None) -> None:
    """Only thresholds may be written over, unless the file is the one being carried forward."""
    from worker.policy import read_rules

    if not (out.is_file() and out.stat().st_size) or (base and base.resolve() == out.resolve()):
        return
    with suppress(SettingsError):
        if not read_rules(out).model_dump(
            exclude_defaults=True, exclude={"name", "tuned_for", "thresholds"}
        ):
            return
    raise FileError(
        f"{out} holds more than thresholds, which would be lost: give another --out or, "
        "if it is a policy to keep, give it as --policy too"
    )


def _described(expected: "Forecast", per_day: float | None) -> Iterator[str]:
    def ranged(estimate: "Estimate", scale: float, form: str, unit: str) -> str:
        middle, low, high = (format(scale * each, form) for each in estimate)
        return f"{middle}{unit} ({low} to {high})"

    width = max(map(len, [*expected.queues, *expected.quality]))
    for name, estimate in expected.queues.items():
        daily = f", {ranged(estimate, per_day, ',.0f', ' a day')}" if per_day else ""
        yield f"  {name:{width}}  {ranged(estimate, 100, '.3g', '% of posts')}{daily}"
    for name, estimate in expected.quality.items():
        yield f"  {name:{width}}  {ranged(estimate, 100, '.1f', '%')}"
