"""How often `evaluate`'s 95% intervals hold the truth, when moderators see only the queues.

Each seeded sample draws a stream from labelled posts, queues its flags and an audit, and lets
moderators decide part of each queue. The truth is what all of the stream's labels give.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.pages import write_table
from benchmarks.rig import data_folder
from worker import Classifier
from worker.evaluation.figures import Figures, figures
from worker.evaluation.intervals import Floats
from worker.evaluation.sampling import weigh
from worker.evaluation.scoring import SampledPost
from worker.inputs import Example, Sampling, read_examples
from worker.policy import Prediction
from worker.records import Post

SAMPLES = 200
STREAM = 20_000  # posts
SETS = "olid/en-train", "germeval2021/de-train"

Mask = NDArray[np.bool_]
# The chance that each post of a queue is decided, from its rank by score: 0 lowest, 1 highest.
Review = Callable[[Floats], Floats]


class Stream(NamedTuple):
    scores: Floats
    flagged: Mask
    abusive: Mask
    languages: NDArray[np.str_]

    def drawn(self, posts: int, abusive: float, chance: np.random.Generator) -> "Stream":
        """Draw posts with replacement, of which about the share `abusive` is abusive."""
        share = self.abusive.mean()
        odds = np.where(self.abusive, abusive / share, (1 - abusive) / (1 - share))
        rows = chance.choice(len(odds), posts, p=odds / odds.sum())
        return Stream._make(each[rows] for each in self)


class Scenario(NamedTuple):
    abusive: float
    audit: float
    flags_review: Review = np.ones_like
    audit_review: Review = np.ones_like


SCENARIOS = {
    "Every queued post is decided": Scenario(0.3, 0.05),
    "The same, with 3% abuse and a 0.5% audit": Scenario(0.03, 0.005),
    "A random fifth of each queue": Scenario(0.3, 0.05, *[lambda rank: 0 * rank + 0.2] * 2),
    "Higher scores more often": Scenario(0.3, 0.05, *[lambda rank: 0.05 + 0.9 * rank**2] * 2),
    "The top third of the flags, and all of the audit": Scenario(0.3, 0.05, lambda r: r > 2 / 3),
    "The top half of each queue": Scenario(0.3, 0.05, *[lambda rank: rank > 0.5] * 2),
}


def reviewed(stream: Stream, scenario: Scenario, chance: np.random.Generator) -> Iterator[Example]:
    """Yield the queued posts, with the labels of those that the moderators got to."""
    audited = ~stream.flagged & (chance.random(len(stream.scores)) < scenario.audit)
    for reason, rate, rows, review in (
        ("score", 1, np.flatnonzero(stream.flagged), scenario.flags_review),
        ("audit", scenario.audit, np.flatnonzero(audited), scenario.audit_review),
    ):
        rank = stream.scores[rows].argsort().argsort() / len(rows)
        for row, is_decided in zip(rows, chance.random(len(rows)) < review(rank), strict=True):
            yield Example(
                Post.model_construct(id=str(row), text="", lang=stream.languages[row], meta={}),
                float(stream.abusive[row]) if is_decided else None,
                sampling=Sampling(rate, reason, stream.scores[row]),
            )


def estimated(examples: list[Example]) -> Figures:
    sample, unused = weigh(examples), Prediction("", (), 0, {}, {})
    posts = [SampledPost("", unused, sample.truth(n), sample.weights[n]) for n in sample.rows]
    flagged = np.array([examples[row].sampling.reason == "score" for row in sample.rows])
    return figures("all", posts, flagged, per_weight=1)


def trials(pool: Stream, scenario: Scenario, posts: int, samples: int) -> dict[str, Floats]:
    """Return each figure's [sample, truth estimate low high]."""
    found: dict[str, list[tuple[float, ...]]] = {"recall": [], "precision": [], "missed": []}
    for seed in range(samples):
        chance = np.random.default_rng(seed)
        stream = pool.drawn(posts, scenario.abusive, chance)
        given = estimated(list(reviewed(stream, scenario, chance)))
        found["recall"].append((stream.flagged[stream.abusive].mean(), *given.recall))
        found["precision"].append((stream.abusive[stream.flagged].mean(), *given.precision))
        found["missed"].append(((stream.abusive & ~stream.flagged).sum(), *given.missed_per_day))
    return {name: np.array(rows) for name, rows in found.items()}


def coverage(trial: Floats) -> float:
    truth, _, low, high = trial.T
    return float(((low <= truth) & (truth <= high)).mean())


def main() -> None:
    files = (data_folder() / "research" / f"{name}.jsonl" for name in SETS)
    examples = [each for file in files for each in read_examples(file) if each.label]
    verdicts = Classifier.load("fast").classify([each.post for each in examples])
    pool = Stream(
        np.array([each.score for each in verdicts]),
        np.array([each.flagged for each in verdicts]),
        np.array([each.label == "HOF" for each in examples]),
        np.array([each.lang for each in verdicts]),
    )
    rows = []
    for name, scenario in SCENARIOS.items():
        found = trials(pool, scenario, STREAM, SAMPLES)
        truth, estimate, low, high = found["recall"].mean(axis=0)
        held = (f"{coverage(each):.1%}" for each in found.values())
        rows.append([name, f"{truth:.2f}", f"{estimate:.2f} ({low:.2f} to {high:.2f})", *held])
    header = "true recall", "mean estimate", "recall held", "precision held", "misses held"
    write_table("evaluation.md", "intervals", ["what moderators decide", *header], *rows)


if __name__ == "__main__":
    main()
