"""How `evaluate` and `tune` write an estimate, and what they say of a sample."""

from collections.abc import Iterator

from worker.evaluation.intervals import Estimate
from worker.evaluation.sampling import Sample

ADD_AN_AUDIT = "set review.audit in the policy, and have moderators decide the posts that it picks"


def percent(share: Estimate, form: str = ".1f", unit: str = "%") -> str:
    """Write a share as `57.0% (49.1 to 64.6)`."""
    return ranged(share.times(100), form, unit)


def ranged(figure: Estimate, form: str = ",.0f", unit: str = "") -> str:
    """Write a figure as `1,200 (900 to 1,600)`, with `unit` after the estimate."""
    middle, low, high = (format(each, form) for each in figure)
    return f"{middle}{unit} ({low} to {high})"


def caveats(sample: Sample) -> Iterator[str]:
    """Yield the sentences that a reader needs, to know what a sample's figures rest on."""
    if not sample.from_queues:
        return
    if sample.rows:
        yield "The rows are reviewed verdicts, so each is weighted by how it was sampled."
    if sample.rows and not (sample.undecided or sample.days or sample.before_audit):
        yield (
            "The queues are taken to be fully reviewed. If moderators skipped some posts, add "
            "those verdicts too, with an empty decision."
        )
    if not sample.has_audit:
        yield (
            "Recall cannot be known, as no decided row is from an audit with a sample_rate. "
            f"The other figures count only queued posts. To see what is missed, {ADD_AN_AUDIT}."
        )
    if sample.skipped:
        yield (
            f"{sample.skipped:,} queued posts are in parts of a queue that nobody reviewed. Their "
            "share of abuse is inferred from their scores, and the intervals are wider for it."
        )
    if sample.is_brief:
        yield "The verdicts cover under an hour, so figures by the day need --per-day."
    if sample.before_audit:
        yield (
            f"{sample.before_audit:,} rows are left out, since their policy had no audit. "
            "For figures by the day, give --per-day or a later --since."
        )
    if sample.unsampled:
        yield (
            f"{sample.unsampled:,} labelled rows are users' reports, or have no sample_rate. They "
            "are no sample, and are left out of the figures."
        )
    if sample.unsampled and not (sample.has_audit or sample.days):
        yield "If the rows were picked at random from all posts, give --random-sample."
