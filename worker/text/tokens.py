"""Text to tokens: NLTK's TweetTokenizer, then a split at `/` and `-`."""

import re

import regex
from nltk.tokenize import TweetTokenizer

from worker.text.cleaning import Preprocessing, clean

# TweetTokenizer is quadratic in a word's length, so it sees at most this much at a time.
LONGEST_WORD = 64

_TOKENIZER = TweetTokenizer(match_phone_numbers=False)
_PIECE = regex.compile(rf".{{1,{LONGEST_WORD}}}\b|.{{1,{LONGEST_WORD}}}")
_ONE_TOKEN = regex.compile(r"\p{L}[\p{L}\p{M}]{1,63}")
_SEPARATOR = re.compile(r"[/-]")


def tokenise(text: str, preprocessing: Preprocessing) -> list[str]:
    """Clean a text and split it into the tokens that a model sees."""
    return [token for word in clean(text, preprocessing).split() for token in _split(word)]


def _split(word: str) -> list[str]:
    if _ONE_TOKEN.fullmatch(word):
        return [word]
    return [
        part
        for piece in _PIECE.findall(word)
        for token in _TOKENIZER.tokenize(piece)
        for part in _SEPARATOR.split(token)
        if part
    ]
