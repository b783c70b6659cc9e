"""The preprocessing that training and serving share: clean, tokenise, and cut into windows."""

from worker.text.cleaning import Preprocessing, clean
from worker.text.spans import Spans, Windows
from worker.text.tokens import tokenise
from worker.text.vocabulary import PADDING, UNKNOWN, TokenTable, Vocabulary

__all__ = [
    "PADDING",
    "UNKNOWN",
    "Preprocessing",
    "Spans",
    "TokenTable",
    "Vocabulary",
    "Windows",
    "clean",
    "tokenise",
]
