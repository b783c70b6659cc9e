"""Find allow and deny terms in text. The time taken does not grow with the lists."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from worker.policy.spelling import (
    LONGEST_WORD,
    WILDCARD,
    Word,
    accents,
    undisguised_readings,
    undisguised_words,
    words,
)
from worker.policy.thresholds import prefixes
from worker.records import MAX_EVIDENCE, Span

_EMOJI_STYLE = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}]")
_CLAUSE_END = regex.compile("[，。、；：！？]")


class _Term(NamedTuple):
    """What a run of words must have, besides the term's spelling, to be a match."""

    before: str  # The signs at the term's two ends: `a$$` is not `a`.
    after: str
    accents: frozenset[tuple[int, str]]  # `piç` is not `pic`.
    joins: tuple[bool, ...]  # For each word but the last, whether the next one touches it.
    language: str | None  # The only language in which it counts.

    @classmethod
    def of(cls, term: str, own: list[Word], language: str | None) -> "_Term":
        start, end = own[0][1], own[-1][2]
        joins = tuple(left[2] == right[1] for left, right in pairwise(own))
        after = _EMOJI_STYLE.sub("", term[end:])
        return cls(term[:start], after, accents(term, start, end), joins, language)

    def fits(self, text: str, run: list[Word], languages: Collection[str]) -> bool:
        start, end = run[0][1], run[-1][2]
        return (
            (self.language is None or self.language in languages)
            and text.endswith(self.before, 0, start)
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
    """Lists of terms by language, indexed by the words that `split` finds in them."""

    def __init__(
        self, lists: Mapping[str | None, Iterable[str]], split: Callable[[str], list[Word]]
    ) -> None:
        # A term with a wildcard is under its spelling, followed by an empty word.
        self._terms: dict[tuple[str, ...], set[_Term]] = defaultdict(set)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # In words, by the first word.
        self._stems: dict[str, set[int]] = defaultdict(set)  # In letters, by the first letter.
        for language, terms in lists.items():
            for term in terms:
                self._add(term, language, split)

    def _add(self, term: str, language: str | None, split: Callable[[str], list[Word]]) -> None:
        stem = unicodedata.normalize("NFC", term.removesuffix(WILDCARD).strip())
        if own := split(stem):
            spelling = _spelling(own)
            if term.endswith(WILDCARD):
                self._stems[spelling[-1][:1]].add(len(spelling[-1]))
                spelling += ("",)
            self._terms[spelling].add(_Term.of(stem, own, language))
            self._lengths[own[0][0]].add(len(own))

    def find(
        self, text: str, found: list[Word], languages: Collection[str] = ()
    ) -> list[list[Word]]:
        """Return every match among `found`, the words of `text`. Matches may overlap."""
        runs = [
            found[index : index + length]
            for index, (first, _, _) in enumerate(found)
            if first in self._lengths
            for length in self._lengths[first]
        ]
        if self._stems:
            runs += ([word] for word in found if word[0][:1] in self._stems)
        return [
            run
            for run in runs
            if any(term.fits(text, run, languages) for term in self._spelt_like(_spelling(run)))
        ]

    def _spelt_like(self, spelling: tuple[str, ...]) -> Iterator[_Term]:
        """Yield the terms with this spelling, and those whose wildcard covers its end."""
        yield from self._terms.get(spelling, ())
        *others, last = spelling
        for length in self._stems.get(last[:1], ()):
            yield from self._terms.get((*others, last[:length], ""), ())


def _spelling(run: list[Word]) -> tuple[str, ...]:
    return tuple(word for word, _, _ in run)


class TermLists:
    """A policy's allow and deny lists. A disguise neither hides a deny term nor is allowed."""

    def __init__(
        self,
        allow: Iterable[str],
        deny: Sequence[str],
        deny_by_language: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._allow = _Index({None: allow}, words)
        lists = dict([(None, deny), *(deny_by_language or {}).items()])
        # Deny terms are also looked for as written, since undisguising drops links and @names.
        self._deny = _Index(lists, words)
        self._disguised = _Index(lists, undisguised_words)

    def masked(self, text: str) -> str:
        """Replace the allowed terms with spaces, so that the rest of the text keeps its offsets."""
        if not (matches := self._allow.find(text, words(text))):
            return text
        characters = list(text)
        for match in matches:
            for _, start, end in match:
                characters[start:end] = " " * (end - start)
        return "".join(characters)

    def denied(self, text: str, languages: Iterable[str] = ()) -> tuple[Span, ...]:
        """Return the first `MAX_EVIDENCE` deny terms that do not lie wholly in allowed terms.

        `languages` are all those that the text may be in.
        """
        tags = {tag for language in languages for tag in prefixes(language)}
        matches = self._deny.find(text, words(text), tags)
        for reading in undisguised_readings(text):
            matches += self._disguised.find(text, reading, tags)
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
