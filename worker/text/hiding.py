"""Bring out words that are hidden in what a model would skip: handles, links and blank fillers.

`@idiot` and `www.idiot.com` are read as `idiot`, while `@ann_92` and ordinary links stay as they
are, to be dropped later. The two are told apart by a list of common words. Every replacement is
as long as what it replaces, so offsets into the text still hold.
"""

import re
from collections.abc import Container, Sequence
from functools import lru_cache, partial

from worker.text.markup import NOTHING

# Unicode calls these Hangul fillers invisible letters, but they are shown as a blank.
_FILLERS = "\u115f\u1160\u3164\uffa0"
_FILLER = re.compile(f"[{_FILLERS}]")
_FILLED_WORD = re.compile(
    rf"(?<!\w)[^\W{_FILLERS}]{{1,32}}(?:[{_FILLERS}][^\W{_FILLERS}]{{1,32}}){{1,15}}"
)
_MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]{0,500})\]\((<?(?:https?://|www\.)[^\s()]{0,2000})\)")
_HANDLE = re.compile(r"@([^\W\d]{1,64})(?!\w)")
# A host name with no path after it. Each pattern starts with a literal, which `re` finds quickly.
_HOST = r"((?:[^\W\d_]{1,32}[.-]){0,30}[^\W\d_]{1,32})(?![\w/-]|\.\w)"
_HOSTS = re.compile(rf"www\.(?<![\w/]....){_HOST}"), re.compile(rf"https?://(?:www\.)?{_HOST}")
_LONGEST = 64  # characters. Longer runs are no word, and would fill the cache.
_LABEL_END = re.compile("[.-]")
# Data sets and exports write this in place of a person's name.
_ANONYMOUS = "user"


class Revealer:
    """Rewrites texts so that no word is hidden. `common` holds words in lower case."""

    def __init__(self, common: Container[str] = ()) -> None:
        self._is_word = lru_cache(maxsize=1 << 14)(partial(_is_word, common))

    def __call__(self, texts: Sequence[str]) -> Sequence[str]:
        # No rule reaches across a line break, so the whole batch is searched at once.
        joined = "\n".join(texts)
        if (revealed := self._reveal(joined)) == joined:
            return texts
        found, start = [], 0
        for text in texts:
            found.append(revealed[start : start + len(text)])
            start += len(text) + 1
        return found

    def _reveal(self, text: str) -> str:
        if any(filler in text for filler in _FILLERS):
            text = _FILLER.sub(" ", _FILLED_WORD.sub(self._filled_word, text))
        text = _HANDLE.sub(self._handle, _MARKDOWN_LINK.sub(_label, text))
        for pattern in _HOSTS:
            text = pattern.sub(self._host, text)
        return text

    def _filled_word(self, found: re.Match[str]) -> str:
        """Fillers separate words, unless what they separate is one word."""
        whole = len(found[0]) <= _LONGEST and self._is_word(_FILLER.sub("", found[0]))
        return _FILLER.sub(NOTHING, found[0]) if whole else found[0]

    def _handle(self, found: re.Match[str]) -> str:
        name, start = found[1], found.start()
        # The sign may also be an address's, or stand for the letter a, as in `b@stard` and `@ss`.
        inside = start and found.string[start - 1].isalnum()
        if inside or not all(map(self._is_word, name.split("_"))) or self._is_word(f"a{name}"):
            return found[0]
        return " " + name.replace("_", " ")

    def _host(self, found: re.Match[str]) -> str:
        *labels, last = _LABEL_END.split(found[1])
        if not all(map(self._is_word, labels or [last])):
            return found[0]
        is_domain = labels and last.lower() in ("com", "org", "net")
        return " ".join([*labels, " " * len(last) if is_domain else last]).rjust(len(found[0]))


def _is_word(common: Container[str], word: str) -> bool:
    return word.lower() != _ANONYMOUS and word.lower() in common


def _label(link: re.Match[str]) -> str:
    """A Markdown link as a reader sees it. Inside a word, it leaves no gap."""
    before = link.string[link.start() - 1 : link.start()]
    opening = NOTHING if before.isalpha() else " "
    closing = " " if " " in link[1] else NOTHING
    return (opening + link[1]).ljust(len(link[0]), closing)
