"""Choose the student's vocabulary: the words of the training text, and common ones it lacks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.sparse import vstack
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import RidgeClassifier

from models.teacher.open_sets import read_set
from models.teacher.plan import Plan
from models.teacher.romanise import romanised
from models.teacher.written import read_written
from worker.text import read_words

PREPROCESSING: Final = "multilingual"
_WORDS_A_COUNT = 1_800_000  # A word must be seen once more for every so many words of its language.
_FEWEST_EMOJI = 8


@dataclass(frozen=True)
class Word:
    """A word as the model reads it, as it is most often written, and the languages it is in."""

    token: str
    text: str
    languages: tuple[str, ...]

    @property
    def is_emoji(self) -> bool:
        return len(self.token) == 1 and not (self.token.isalnum() or self.token.isascii())


class WordCounts:
    """How often each word occurs in each language, in all the training text."""

    def __init__(self, plan: Plan) -> None:
        written = [p for lang in plan.recipe.languages for p in read_written(plan, lang, 6)]
        posts = [post for name in plan.recipe.sets for post in read_set(plan, name)]
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.written: dict[str, set[str]] = defaultdict(set)
        self._spellings: Counter[tuple[str, str]] = Counter()
        for is_written, group in (True, written), (False, posts):
            texts = defaultdict(list)
            for post in [*group, *romanised(group)]:
                # Many of the Hindi sets' posts are romanised, or in English.
                if post.lang != "hi" or len(post.text.encode()) > 2 * len(post.text):
                    texts[post.lang].append(post.text)
            for lang, own in texts.items():
                tokens = self._read(own)
                self.counts[lang].update(tokens)
                self.written[lang].update(tokens if is_written else ())
        self._totals = {lang: own.total() for lang, own in self.counts.items()}

    def home(self, token: str) -> str:
        """Return the language in which a word is commonest."""
        return max(self.counts, key=lambda lang: self.counts[lang][token] / self._totals[lang])

    def usual_spellings(self) -> dict[str, str]:
        return {token: text for (token, text), _ in reversed(self._spellings.most_common())}

    def _read(self, texts: Sequence[str]) -> list[str]:
        words = read_words(texts, PREPROCESSING)
        tokens, origins = words.spellings.strings(), words.texts.values.tolist()
        for text, (first, end) in zip(texts, words.texts.bounds(), strict=True):
            self._spellings.update((tokens[n], text[slice(*origins[n])]) for n in range(first, end))
        return tokens


def choose_words(plan: Plan, corpus: WordCounts, pieces: Iterable[str]) -> list[Word]:
    """Return the vocabulary, commonest first. `pieces` are a tokeniser's, commonest first."""
    borrowable = _Borrowable(pieces)
    pretrained = borrowable.spellings
    spellings = pretrained | corpus.usual_spellings()
    languages, frequency = defaultdict(list), defaultdict[str, float](float)
    for lang in plan.recipe.languages:
        counts, total = corpus.counts[lang], corpus.counts[lang].total()
        fewest = 2 + total // _WORDS_A_COUNT
        own = {t for t, count in counts.items() if count + (t in pretrained) >= fewest}
        own |= corpus.written[lang]
        typical = [spellings[t] for t in sorted(own) if t[0].isalpha() and corpus.home(t) == lang]
        borrowed = borrowable.most_like(typical, own, plan.recipe.borrowed_words.get(lang, 0))
        for token in own.union(borrowed):
            languages[token].append(lang)
            frequency[token] += counts[token] / math.sqrt(total)

    order = sorted(languages, key=lambda token: (-frequency[token], token))
    words = (Word(token, spellings[token], tuple(languages[token])) for token in order)
    everywhere = sum(corpus.counts.values(), Counter[str]())
    return [
        word
        for word in words
        if not (word.is_emoji and everywhere[word.token] < _FEWEST_EMOJI)
        and not (word.token.isdigit() and len(word.token) > 2)
    ]


class _Borrowable:
    """The whole words of a multilingual tokeniser, which are told apart by their spelling."""

    def __init__(self, pieces: Iterable[str]) -> None:
        whole = [piece for piece in pieces if len(piece) > 2 and piece[0].isalpha()]
        self.spellings: dict[str, str] = {}
        for tokens, piece in zip(read_words(whole, PREPROCESSING).strings(), whole, strict=True):
            if len(tokens) == 1:
                self.spellings.setdefault(tokens[0], piece)
        self._hasher = HashingVectorizer(
            analyzer="char_wb", ngram_range=(2, 5), n_features=2**19, alternate_sign=False
        )
        self._grams = self._hasher.transform(self.spellings.values())

    def most_like(self, own: Sequence[str], known: set[str], count: int) -> list[str]:
        """Return the tokens not yet `known` that are spelt most like the words in `own`."""
        if not (count and own):
            return []
        grams = vstack([self._hasher.transform(own), self._grams[::3]])
        model = RidgeClassifier(3, solver="lsqr").fit(grams, np.arange(grams.shape[0]) < len(own))
        tokens, order = list(self.spellings), np.argsort(-model.decision_function(self._grams))
        return [tokens[n] for n in order if tokens[n] not in known][:count]
