"""`postsieve tune`: write the policy that meets a budget or a precision."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from worker.cli.files import (
    FILE,
    Unreadable,
    check_writable,
    identified,
    model_option,
    per_day_option,
    policy_option,
    reads_files,
    writing,
)
from worker.errors import FileError, SettingsError, printable
from worker.inputs import Example, ReadOptions, read_examples, with_decision
from worker.records import Post
from worker.settings import Settings

if TYPE_CHECKING:
    from worker.evaluation.forecast import Forecast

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
@click.option("--for-harm", metavar="NAME", help="Tune the threshold that flags this harm.")
@per_day_option
@click.option("--out", type=click.Path(path_type=Path), help="[default: standard output]")
@model_option
@policy_option
@reads_files(labels=True)
def tune(
    files: Sequence[Path],
    budget: tuple[float, float | None] | None,
    precision: tuple[float, float | None] | None,
    by_language: bool,
    for_harm: str | None,
    per_day: float | None,
    out: Path | None,
    model: str | None,
    policy: Path | None,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Write the policy that meets a goal on a random sample of posts, or on reviewed verdicts.

    The rules of the current policy are kept, but for the threshold that is tuned.
    """
    from worker.classifier import Classifier
    from worker.evaluation.forecast import forecast
    from worker.evaluation.goals import Budget, Goal, Precision
    from worker.evaluation.scoring import score_sample
    from worker.evaluation.tuning import tuned, tuned_for_harm
    from worker.evaluation.wording import caveats
    from worker.policy.rules import as_toml

    goal: Goal
    unreadable = Unreadable()
    if budget and not precision:
        goal, per_day = Budget(budget[0]), per_day or budget[1]
        examples = _counted(unreadable.posts_in(files, options, settings.batch_size), options)
    elif precision and not budget:
        goal, examples = Precision(precision[0]), _labelled(files, options, for_harm)
    else:
        raise click.UsageError("give one goal: --budget 2%, or --precision 90%")
    if for_harm and by_language:
        raise click.UsageError(
            "a harm has one threshold for all languages: leave out --by-language"
        )
    base = policy or settings.policy
    if out:
        _check_nothing_is_lost(out, base)
        check_writable(out, files, "--out")
    classifier = Classifier.load(model, policy=base, settings=settings)
    if for_harm and for_harm not in (harms := classifier.bundle.manifest.harms):
        raise SettingsError(
            f"--for-harm: the model has no harm '{for_harm}'; it has {', '.join(harms) or 'none'}"
        )
    posts, sample = score_sample(classifier, examples, for_harm if precision else None)
    if sample.from_queues and not posts:
        raise FileError(
            "every labelled row is a user's report or has no sample_rate, so none is a sample: "
            "add reviewed verdicts or, if the rows were picked at random, give --random-sample"
        )
    unmet: list[str] = []
    if for_harm:
        found = tuned_for_harm(classifier.policy, posts, goal, for_harm)
        chosen = f"It flags {for_harm} from {found.rules.harms.flag[for_harm]}."
    else:
        found, unmet = tuned(classifier.policy, posts, goal, by_language=by_language)
        chosen = f"Its default threshold is {found.rules.thresholds.default}."
    rules = found.rules.model_copy(update={"tuned_for": classifier.bundle.id})
    per_weight = sample.per_weight(per_day)
    expected = forecast(found, posts, per_weight, for_harm)
    aim = printable(f"{goal} for {for_harm}" if for_harm else str(goal))
    notes = [f"Tuned for {aim} on {expected.figures.posts:,} posts. Expected, with 95% intervals:"]
    daily = per_weight * sample.weights.sum() if per_weight else None
    notes += _described(expected, daily, labelled=bool(precision))
    notes += (line for said in caveats(sample) for line in textwrap.wrap(said, 98))
    if unmet:
        notes.append(f"The goal cannot be met, or measured, in {', '.join(unmet)} alone.")
    text = as_toml(rules, notes, named=base is not None and rules.name != base.stem)
    if out:
        with writing(out, "--out"):
            out.write_text(text, "utf-8")
        notes.append(printable(f"Serve it with POSTSIEVE_POLICY={out}"))
        click.echo("\n".join([*notes, printable(chosen)]))
    else:
        click.echo(text.encode(), nl=False)
    unreadable.exit_if_any()


def _counted(batches: Iterable[list[Post]], options: ReadOptions) -> Iterator[Example]:
    """Yield each post as if it were labelled, since a budget counts posts whatever they are."""
    for batch in batches:
        yield from (replace(with_decision(post, options), hof_share=0) for post in batch)


def _labelled(files: Sequence[Path], options: ReadOptions, harm: str | None) -> Iterator[Example]:
    """Yield every row. Raises `FileError` for a file with no label or, with `harm`, none of it."""
    for file in files:
        found = False
        for number, each in enumerate(read_examples(None if str(file) == "-" else file, options)):
            found |= each.share_of(harm) is not None
            identified(each.post, str(file), number)
            yield each
        if not found:
            lack = f"labels for {harm}: give --harm" if harm else "labels: give --label-column"
            raise FileError(f"{file} has no {lack}, or tune for a --budget")


def _check_nothing_is_lost(out: Path, base: Path | None) -> None:
    """Refuse to replace a file that has more than thresholds, unless tuning starts from it."""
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


def _described(expected: "Forecast", per_day: float | None, *, labelled: bool) -> Iterator[str]:
    from worker.evaluation.wording import percent, ranged

    lines, figures = {}, expected.figures
    for name, share in expected.queues.items():
        daily = f", {ranged(share.times(per_day), unit=' a day')}" if per_day else ""
        lines[name] = percent(share, ".3g", "% of posts") + daily
    if not expected.queues and figures.flagged_per_day:
        lines["flagged"] = ranged(figures.flagged_per_day, unit=" a day")
    if labelled:
        quality = {"precision": figures.precision, "recall": figures.recall}
        lines |= {name: percent(share) for name, share in quality.items() if share}
        if figures.missed_per_day:
            lines["missed"] = ranged(figures.missed_per_day, unit=" a day")
    width = max(map(len, lines))
    for name, said in lines.items():
        yield f"  {name:{width}}  {said}"
