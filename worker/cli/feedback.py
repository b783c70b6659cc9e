"""The commands that work on what the topics already hold: `decisions` and `rescore`."""

import re
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from worker.cli.files import model_option, policy_option
from worker.cli.printing import write_json
from worker.errors import printable
from worker.settings import Settings

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_NAMED_OF_A_KIND = 10


def past_time(text: str) -> datetime:
    """Read an age, such as `7d`, or an ISO 8601 time. A time with no zone is in UTC."""
    now = datetime.now(UTC)
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
            when = now - timedelta(**{_UNITS[age[2]]: float(age[1])})
        else:
            when = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give an age such as 30m, 12h or 7d, or a time such as 2026-03-01T14:00+01:00"
        ) from None
    when = when if when.tzinfo else when.replace(tzinfo=UTC)
    if when > now:
        raise click.BadParameter(
            f"{when.isoformat()} is in the future; a time with no zone is in UTC"
        )
    return when


_WHEN = "an age such as 7d or 90m, or a time such as 2026-03-01T14:00Z"


@click.command()
@click.option("--since", type=past_time, metavar="WHEN", help=f"The period's start: {_WHEN}.")
def decisions(since: datetime | None) -> None:
    """Print verdicts with moderators' decisions, for evaluate, tune and train."""
    from worker.feedback.decisions import DecisionJoin

    settings = Settings.load()
    named: Counter[str] = Counter()

    def report(kind: str, description: str) -> None:
        named[kind] += 1
        if named[kind] <= _NAMED_OF_A_KIND:
            click.echo(printable(f"{kind} decision, {description}"), err=True)

    join = DecisionJoin(settings, since, report)
    for row in join.rows():
        write_json([row])
    counts = join.counts
    earlier = "an earlier --since" if since else "a longer retention"
    _print_counts(
        f"printed {counts.decided:,} decided and {counts.undecided:,} undecided posts"
        + (f" of {join.period.replace('/', ' to ')}" if join.period else ""),
        (counts.bad, f"left out as bad decisions in {settings.decisions_topic}"),
        (counts.unmatched, f"left out as unmatched decisions, which may need {earlier}"),
        (counts.without_text, f"left out as their text is withheld and {_not_in_raw(settings)}"),
        (counts.deleted, "left out as their posts were deleted"),
    )


@click.command()
@click.option("--since", type=past_time, metavar="WHEN", required=True, help=f"From {_WHEN}.")
@click.option("--until", type=past_time, metavar="WHEN", help="The period's end. [default: now]")
@click.option("--dry-run", is_flag=True, help="Count what would change, and publish nothing.")
@model_option
@policy_option
def rescore(
    since: datetime, until: datetime | None, dry_run: bool, model: str | None, policy: Path | None
) -> None:
    """Score a past period again, and publish the verdicts whose queues change."""
    from worker.classifier import Classifier
    from worker.feedback.rescoring import Rescoring

    if until and until <= since:
        raise click.BadParameter("it must be later than --since", param_hint="--until")
    settings = Settings.load(model=model, policy=policy)
    classifier = Classifier.load(settings=settings)
    done = Rescoring(settings, classifier, since, until).run(publish=not dry_run)
    sent = "would be sent" if dry_run else "sent"
    _print_counts(
        f"scored {done.scored:,} posts again with model {classifier.bundle.id} and policy "
        f"{classifier.policy.id}, and {done.changed:,} change queues",
        *((count, f"{sent} to {topic}") for topic, count in sorted(done.gained.items())),
        *((count, f"no longer belong in {topic}") for topic, count in sorted(done.lost.items())),
        (done.deleted, "left out as they were deleted"),
        (done.missing, f"not scored, as they are {_not_in_raw(settings)}"),
    )
    if done.missing:
        sys.exit(1)


def _not_in_raw(settings: Settings) -> str:
    return f"not found in {settings.raw_topic}: check its retention and POSTSIEVE_INPUT"


def _print_counts(heading: str, *counts: tuple[int, str]) -> None:
    for line in heading, *(f"  {count:,} {what}" for count, what in counts if count):
        click.echo(printable(line), err=True)
