"""Write the table that a bundle detects languages with. `worker.scorers.language` describes it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from models.teacher.words import WordCounts
from worker.scorers.language import ENDING, NEUTRAL, RARE

_WORDS, _ENDINGS = 3500, 900  # of each language
_UNKNOWN = 4  # The cost of being known only by an ending, as most words of other languages are.
_SHARPNESS = 2  # Costs are whole numbers, in steps of half a unit of log odds.


def language_table(corpus: WordCounts, supported: Sequence[str]) -> str:
    """Return the table as CSV. A tie goes to the earlier column, so the supported come first."""
    languages = [*supported, *sorted(set(corpus.counts) - set(supported))]
    words = {
        lang: Counter({t: n for t, n in corpus.counts[lang].items() if t[0].isalpha()})
        for lang in languages
    }
    # The written posts have the abusive words, which must be known to be read behind an @.
    common = _commonest(words, _WORDS).union(*(corpus.written[lang] for lang in supported))
    common = {token for token in common if token[0].isalpha()}
    endings = {
        lang: Counter(f"-{t[-ENDING:]}" for t, n in own.items() if n < 3 and len(t) > ENDING)
        for lang, own in words.items()
    }
    rows = [*_rows(common, words, 0), *_rows(_commonest(endings, _ENDINGS), endings, _UNKNOWN)]
    return "".join(",".join(row) + "\n" for row in [["word", *languages], *rows])


def _commonest(counts: Mapping[str, Counter[str]], most: int) -> set[str]:
    return {key for own in counts.values() for key, n in own.most_common(most) if n > 1}


def _rows(
    keys: Iterable[str], counts: Mapping[str, Counter[str]], extra: int
) -> Iterator[list[str]]:
    """Cost each key by how much commoner it is in each language than in the mean of them."""
    totals = [own.total() for own in counts.values()]
    for key in sorted(keys):
        shares = [own[key] / total for own, total in zip(counts.values(), totals, strict=True)]
        mean = sum(shares) / len(shares)
        costs = (round(NEUTRAL - _SHARPNESS * math.log(share / mean + 1e-9)) for share in shares)
        yield [key, *(str(cost + extra) if cost + extra < RARE else "" for cost in costs)]
