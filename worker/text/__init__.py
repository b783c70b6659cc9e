"""The preprocessing that training and serving share: cleaning, words and sentences."""

from worker.text.cleaning import Cleaning, Preprocessing, clean
from worker.text.grams import grams_of
from worker.text.hiding import Revealer
from worker.text.passages import running_text, split_sentences
from worker.text.sentences import sentence_openings
from worker.text.slices import Slices
from worker.text.vocabulary import PADDING, UNKNOWN, Encoded, Vocabulary
from worker.text.words import Words, read_words, spell, undisguise

__all__ = [
    "PADDING",
    "UNKNOWN",
    "Cleaning",
    "Encoded",
    "Preprocessing",
    "Revealer",
    "Slices",
    "Vocabulary",
    "Words",
    "clean",
    "grams_of",
    "read_words",
    "running_text",
    "sentence_openings",
    "spell",
    "split_sentences",
    "undisguise",
]
