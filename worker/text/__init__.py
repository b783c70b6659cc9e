"""The preprocessing that training and serving share: clean, find words, and cut into windows."""

from worker.text.cleaning import Cleaning, Preprocessing, clean
from worker.text.grams import grams_of
from worker.text.spans import Spans, Windows
from worker.text.vocabulary import PADDING, UNKNOWN, Encoded, Vocabulary
from worker.text.words import Words, read_words, spell, undisguise

__all__ = [
    "PADDING",
    "UNKNOWN",
    "Cleaning",
    "Encoded",
    "Preprocessing",
    "Spans",
    "Vocabulary",
    "Windows",
    "Words",
    "clean",
    "grams_of",
    "read_words",
    "spell",
    "undisguise",
]
