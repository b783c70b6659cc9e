"""Find allow and deny terms as whole words. The time taken does not grow with the lists."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

import regex

from worker.records import Span
from worker.text import undisguise

Word = tuple[str, int, int]

# Marks belong to their word, as Devanagari's vowel signs do, and an invisible character does not
# end one. An emoji is a word by itself.
_WORD = regex.compile(r"[\p{L}\p{N}](?:\p{Cf}*+[\p{L}\p{N}\p{M}]++)*+|\p{So}")
_INVISIBLE = regex.compile(r"\p{Cf}")
_STRETCH = regex.compile(r"(\p{L})\1\1", regex.IGNORECASE)
_EMOJI_STYLE = regex.compile(r"[\p{Variation_Selector}\p{Emoji_Modifier}]")


def words(text: str) -> list[Word]:
    """Each word in lower case, with its start and end in `text`."""
    if text.isascii():
        return [(match[0], *match.span()) for match in _WORD.finditer(text.lower())]
    return [
        (unicodedata.normalize("NFC", _INVISIBLE.sub("", match[0]).casefold()), *match.span())
        for match in _WORD.finditer(text)
    ]


def _undisguised(text: str) -> list[Word]:
    return [word for word in undisguise(text) if word[0] not in (".", "!", "?")]


def _unstretched(text: str, found: list[Word]) -> list[Word]:
    """`undisguise` leaves two of a stretched letter, where the term may have one."""
    plain = []
    for word, start, end in found:
        for letter in {each.lower() for each in _STRETCH.findall(text, start, end)}:
            word = word.replace(2 * letter, letter)
        plain.append((word, start, end))
    return plain


class _Phrases:
    """Terms, read by one way of splitting text into words."""

    def __init__(self, terms: Iterable[str], split: Callable[[str], list[Word]]) -> None:
        # What a term has before and after its words must be there too: `a$$` is not `a`.
        self._edges: dict[tuple[str, ...], set[tuple[str, str]]] = {}
        self._lengths: dict[str, set[int]] = {}
        for term in map(str.strip, terms):
            if own := split(term):
                before, after = term[: own[0][1]], _EMOJI_STYLE.sub("", term[own[-1][2] :])
                self._edges.setdefault(_spelling(own), set()).add((before, after))
                self._lengths.setdefault(own[0][0], set()).add(len(own))

    def find(self, text: str, found: list[Word]) -> list[list[Word]]:
        """Every match among `found`, the words of `text`, overlapping ones too."""
        return [
            run
            for index, (first, start, _) in enumerate(found)
            if first in self._lengths
            for length in self._lengths[first]
            for run in [found[index : index + length]]
            for before, after in self._edges.get(_spelling(run), ())
            if text.endswith(before, 0, start) and text.startswith(after, run[-1][2])
        ]


def _spelling(run: list[Word]) -> tuple[str, ...]:
    return tuple(word for word, _, _ in run)


class TermLists:
    """A policy's two lists. A disguise neither hides a deny term nor earns an allowance."""

    def __init__(self, allow: Iterable[str], deny: Sequence[str]) -> None:
        self._allow = _Phrases(allow, words)
        # Read plainly as well, since `undisguise` skips links and @names.
        self._deny = _Phrases(deny, words)
        self._disguised = _Phrases(deny, _undisguised)

    def masked(self, text: str) -> str:
        """With spaces in place of the allowed words, so that the rest keeps its offsets."""
        if not (matches := self._allow.find(text, words(text))):
            return text
        characters = list(text)
        for match in matches:
            for _, start, end in match:
                characters[start:end] = " " * (end - start)
        return "".join(characters)

    def denied(self, text: str) -> tuple[Span, ...]:
        """Where the deny terms are, but for those that lie wholly in allowed terms."""
        found = _undisguised(text)
        matches = self._deny.find(text, words(text)) + self._disguised.find(text, found)
        if _STRETCH.search(text):
            matches += self._disguised.find(text, _unstretched(text, found))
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
        return tuple(Span(start=start, end=end, weight=1 / len(spans)) for start, end in spans)
