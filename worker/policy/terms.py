"""Find allow and deny terms in text. The time taken does not grow with the lists."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from worker.policy.spelling import (
    LONGEST_WORD,
    Word,
    accents,
    undisguised_readings,
    undisguised_words,
    words,
)
from worker.records import MAX_EVIDENCE, Span

_EMOJI_STYLE = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}]")
_CLAUSE_END = regex.compile("[，。、；：！？]")


class _Term(NamedTuple):
    """What a run of words must have, besides the term's spelling, to be a match."""

    before: str  # The signs at the term's two ends: `a$$` is not `a`.
    after: str
    accents: frozenset[tuple[int, str]]  # `piç` is not `pic`.
    joins: tuple[bool, ...]  # For each word but the last, whether the next one touches it.

    @classmethod
    def of(cls, term: str, own: list[Word]) -> "_Term":
        start, end = own[0][1], own[-1][2]
        joins = tuple(left[2] == right[1] for left, right in pairwise(own))
        return cls(term[:start], _EMOJI_STYLE.sub("", term[end:]), accents(term, start, end), joins)

    def fits(self, text: str, run: list[Word]) -> bool:
        start, end = run[0][1], run[-1][2]
        return (
            text.endswith(self.before, 0, start)
            and text.startswith(self.after, end)
            # The last letter of one Chinese clause and the first of the next make no word.
            and not any(
                joined and _CLAUSE_END.search(text, left[2], right[1])
                for joined, (left, right) in zip(self.joins, pairwise(run), strict=True)
            )
            # A match that is padded out to such a length is a disguise, whatever its accents.
            and (
                not self.accents
                or end - start > LONGEST_WORD
                or self.accents <= accents(text, start, end)
            )
        )


class _Index:
    """A list of terms, indexed by the words that `split` finds in them."""

    def __init__(self, terms: Iterable[str], split: Callable[[str], list[Word]]) -> None:
        self._terms: dict[tuple[str, ...], set[_Term]] = defaultdict(set)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for term in (unicodedata.normalize("NFC", each.strip()) for each in terms):
            if own := split(term):
                self._terms[_spelling(own)].add(_Term.of(term, own))
                self._lengths[own[0][0]].add(len(own))

    def find(self, text: str, found: list[Word]) -> list[list[Word]]:
        """Return every match among `found`, the words of `text`. Matches may overlap."""
        return [
            run
            for index, (first, _, _) in enumerate(found)
            if first in self._lengths
            for length in self._lengths[first]
            for run in [found[index : index + length]]
            if any(term.fits(text, run) for term in self._terms.get(_spelling(run), ()))
        ]


def _spelling(run: list[Word]) -> tuple[str, ...]:
    return tuple(word for word, _, _ in run)


class TermLists:
    """A policy's allow and deny lists. A disguise neither hides a deny term nor is allowed."""

    def __init__(self, allow: Iterable[str], deny: Sequence[str]) -> None:
        self._allow = _Index(allow, words)
        # Deny terms are also looked for as written, since undisguising drops links and @names.
        self._deny = _Index(deny, words)
        self._disguised = _Index(deny, undisguised_words)

    def masked(self, text: str) -> str:
        """Replace the allowed terms with spaces, so that the rest of the text keeps its offsets."""
        if not (matches := self._allow.find(text, words(text))):
            return text
        characters = list(text)
        for match in matches:
            for _, start, end in match:
                characters[start:end] = " " * (end - start)
        return "".join(characters)

    def denied(self, text: str) -> tuple[Span, ...]:
        """Return the first `MAX_EVIDENCE` deny terms that do not lie wholly in allowed terms."""
        matches = self._deny.find(text, words(text))
        for reading in undisguised_readings(text):
            matches += self._disguised.find(text, reading)
        if not matches:
            return ()
        masked = self.masked(text)
        spans: list[list[int]] = []
        for start, end in sorted(
            (match[0][1], match[-1][2])
            for match in matches
            if not all(masked[start:end].isspace() for _, start, end in match)
        ):
            if spans and start < spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        del spans[MAX_EVIDENCE:]
        return tuple(Span(start=start, end=end, weight=1 / len(spans)) for start, end in spans)
