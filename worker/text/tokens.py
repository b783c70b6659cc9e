"""Text to tokens: NLTK's TweetTokenizer, then a split at `/` and `-`."""

import re
from functools import lru_cache

import regex
from nltk.tokenize import TweetTokenizer

from worker.text.cleaning import Cleaning, clean
from worker.text.disguises import LONGEST_WORD

_TOKENIZER = TweetTokenizer(match_phone_numbers=False)
# TweetTokenizer is quadratic in a word's length, so it sees a piece at a time.
_PIECE = regex.compile(rf".{{1,{LONGEST_WORD}}}\b|.{{1,{LONGEST_WORD}}}")
# Most words are letters, with at most some punctuation that cannot join them in a token.
_PLAIN_WORD = regex.compile(r"(\p{L}[\p{L}\p{M}]{1,55})([,.!?।]{0,8})")
_SEPARATOR = re.compile(r"[/-]")


def tokenise(text: str, preprocessing: Cleaning) -> list[str]:
    """Clean a text and split it into the tokens that a model sees."""
    return [token for word in clean(text, preprocessing).split() for token in _split(word)]


def _split(word: str) -> list[str]:
    if plain := _PLAIN_WORD.fullmatch(word):
        return [plain[1], *_split_piece(plain[2])]
    return [token for piece in _PIECE.findall(word) for token in _split_piece(piece)]


@lru_cache(maxsize=4096)
def _split_piece(piece: str) -> tuple[str, ...]:
    tokens = _TOKENIZER.tokenize(piece)
    return tuple(part for token in tokens for part in _SEPARATOR.split(token) if part)
