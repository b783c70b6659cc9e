"""Blank out links, @names and markup. Nothing moves, so offsets into the text still hold."""

import html
import re
from collections.abc import Callable

# A link ends at a quote, a comma, an angle bracket or anything but ASCII: a word may follow.
LINK_TAIL = r"""[^",<>\s\x7f-\U0010ffff]*"""
ENTITY = re.compile(r"&#?\w{1,32};")

NOTHING = "\u200b"
_TAG = r"/?(?:[abisuq]|em|strong|span|font|del|ins|mark|small|su[bp]|code|wbr)"
# `@ss` and `@rschloch` are not anyone's name.
_RUDE = r"(?i:(?:[s$5]{2}|rse|rsch)(?:\b|h[o0]l|l[o0]ch|es\b|hat|head|face|wipe))"
MENTION = re.compile(rf"@(?<![\w@]@)(?!{_RUDE})[a-zA-Z0-9_]+")
# A value with a space in it may be a sentence, which a platform with no markup would show.
_ATTRIBUTE = r'(?: (?:href|class|style|color)="[^"<>\s]{0,200}"){0,4}'


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _nothing(found: re.Match[str]) -> str:
    return NOTHING * len(found[0])


def _unescaped(found: re.Match[str]) -> str:
    return html.unescape(found[0]).ljust(len(found[0]), NOTHING)


def _unstarred(found: re.Match[str]) -> str:
    return found[0].replace("*", NOTHING)


# Each pattern starts with a literal, which `re` finds ten times as fast as one of several.
_RULES: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(f"https?://{LINK_TAIL}"), _spaces),
    (re.compile(rf"www\.(?<!\w....)[\w-]{{1,63}}\.{LINK_TAIL}"), _spaces),
    (re.compile(rf"pic\.twitter\.com/{LINK_TAIL}"), _spaces),
    (re.compile(r"<(?:a?:\w{1,32}:|[@#][!&]?)\d{6,20}>"), _spaces),  # Discord's emoji and mentions
    (MENTION, _spaces),
    (ENTITY, _unescaped),
    (re.compile(rf"<{_TAG}{_ATTRIBUTE} ?/?>"), _nothing),
    (re.compile(rf"\[{_TAG}\]"), _nothing),
    (re.compile(r"\*\*\*?\w{1,64}\*{2,3}"), _unstarred),
]


def blank_markup(text: str) -> str:
    """No rule reaches across a line break, so many texts can be done at once."""
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text
