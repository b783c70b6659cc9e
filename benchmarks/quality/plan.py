"""The benchmarks, their published figures, and which recipe is run on each."""

from dataclasses import dataclass, field
from typing import Any

from worker.scorers.hasoc import Head

LABSE = "sentence-transformers/LaBSE"
MBERT = "google-bert/bert-base-multilingual-cased"
GERMEVAL = "open/germeval2018/de-train.jsonl"
OLID = "research/olid/en-train.jsonl"
OTHER_HINDI = (
    "research/hasoc2019/hi-train.jsonl",
    "open/uli/hi-train.jsonl",
    "research/constraint2021/hi-train.jsonl",
)


@dataclass(frozen=True)
class System:
    """A built-in recipe, with the keys in `changes` replaced, and `extra` files to train on."""

    name: str
    recipe: str
    changes: dict[str, Any] = field(default_factory=dict)
    extra: tuple[str, ...] = ()
    seeds: int = 1


@dataclass(frozen=True)
class Benchmark:
    """`published` is (the paper's, the winner's) by sub-task. With no test split: five folds."""

    name: str
    train: str
    test: str | None
    published: dict[Head, tuple[float | None, float | None]]
    paper: System
    best: System | None
    others: tuple[System, ...] = ()

    @property
    def systems(self) -> list[System]:
        return [each for each in (BASELINE, self.paper, self.best, *self.others) if each]


def _encoder(model: str, **options: Any) -> dict[str, Any]:
    return {"kind": "transformers", "model": model, "precision": "bfloat16", **options}


def _tuned(
    name: str, encoder: dict[str, Any], *, epochs: int, extra: tuple[str, ...] = ()
) -> System:
    changes = {"encoder": encoder, "descent": {"epochs": epochs}, "strip": r"\|LBR\|"}
    return System(name, "transformer", changes, extra)


GBERT = _encoder("deepset/gbert-base", model_type="bert")
TOXIC_BERT = _encoder("unitary/toxic-bert")

BASELINE = System("linear", "linear")
CBIGRU_PAPER = System("cbigru-paper", "cbigru-paper")
CBIGRU_PAPER_THRICE = System("cbigru-paper", "cbigru-paper", seeds=3)
CBIGRU_PRETRAINED = System(
    "cbigru-paper, LaBSE's word pieces", "cbigru-paper", {"vectors": {"encoder": LABSE}}
)
CBIGRU_STARVED = System(
    "cbigru-paper, on 40% of the rows and not 72%", "cbigru-paper", {"validation_share": 0.5}
)
_PAIR = [_encoder(MBERT, layers=11), _encoder(LABSE, pooling="pooler")]
HATEMONITORS = System("hatemonitors-paper", "hatemonitors-paper", {"encoders": _PAIR})
HATEMONITORS_CHANGED = (
    System("hatemonitors-paper, mBERT alone", "hatemonitors-paper", {"encoders": _PAIR[:1]}),
    System("hatemonitors-paper, LaBSE alone", "hatemonitors-paper", {"encoders": _PAIR[1:]}),
    System(
        "hatemonitors-paper, mBERT's last layer only",
        "hatemonitors-paper",
        {"encoders": [_encoder(MBERT), _PAIR[1]]},
    ),
    System(
        "hatemonitors-paper, threshold 0.5",
        "hatemonitors-paper",
        {"encoders": _PAIR, "threshold": 0.5},
    ),
    System(
        "hatemonitors-paper, each tree on a random 90% of the features",
        "hatemonitors-paper",
        {"encoders": _PAIR, "lightgbm": {"feature_fraction": 0.9}},
        seeds=4,
    ),
)


def _hasoc2019(
    lang: str,
    published: dict[Head, tuple[float | None, float | None]],
    best: System,
    *others: System,
) -> Benchmark:
    train, test = (f"research/hasoc2019/{lang}-{split}.jsonl" for split in ("train", "test"))
    return Benchmark(f"HASOC 2019 {lang}", train, test, published, HATEMONITORS, best, others)


BENCHMARKS = [
    _hasoc2019(
        "en",
        {"A": (0.690, 0.788), "B": (0.344, 0.545), "C": (0.470, 0.511)},
        _tuned("toxic-bert", TOXIC_BERT, epochs=2),
        *HATEMONITORS_CHANGED,
    ),
    _hasoc2019(
        "de",
        {"A": (0.616, 0.616), "B": (0.277, 0.347)},
        _tuned("gbert + GermEval", GBERT, epochs=2, extra=(GERMEVAL,)),
        *HATEMONITORS_CHANGED,
    ),
    _hasoc2019(
        "hi",
        {"A": (0.775, 0.815), "B": (0.488, 0.581), "C": (0.530, 0.575)},
        _tuned("LaBSE", _encoder(LABSE), epochs=3),
        CBIGRU_PAPER_THRICE,
    ),
    Benchmark(
        "HASOC 2021 hi",
        "research/hasoc2021/hi-train.jsonl",
        None,
        {"A": (0.750, 0.783)},
        CBIGRU_PAPER,
        BASELINE,
        (
            CBIGRU_PRETRAINED,
            CBIGRU_STARVED,
            System("linear + HASOC 2019, Uli, Constraint", "linear", extra=OTHER_HINDI),
        ),
    ),
    Benchmark(
        "OLID",
        OLID,
        "research/olid/en-test.jsonl",
        {"A": (0.794, 0.83)},
        CBIGRU_PAPER,
        _tuned("toxic-bert", TOXIC_BERT, epochs=1),
        (CBIGRU_PRETRAINED, System("cbigru", "cbigru")),
    ),
    Benchmark(
        "GermEval 2018",
        GERMEVAL,
        "open/germeval2018/de-test.jsonl",
        {"A": (None, 0.768)},
        CBIGRU_PAPER,
        _tuned("gbert", GBERT, epochs=3),
    ),
    Benchmark(
        "OffensEval 2020 da",
        "open/dkhate/da-train.jsonl",
        "open/dkhate/da-test.jsonl",
        {"A": (0.767, None)},
        CBIGRU_PAPER_THRICE,
        None,
        (CBIGRU_PRETRAINED,),
    ),
    Benchmark(
        "OffensEval 2020 tr",
        "open/offenseval2020-tr/tr-train.jsonl",
        "open/offenseval2020-tr/tr-test.jsonl",
        {"A": (0.768, None)},
        CBIGRU_PAPER,
        None,
        (CBIGRU_PRETRAINED,),
    ),
]
