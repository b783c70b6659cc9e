"""A trial: the user's rows and the probes, scored once, so that corrections are cheap to try."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worker.policy.thresholds import model_threshold
from worker.records import UNKNOWN_LANGUAGE
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.correction.languages import LanguageChooser
from worker.scorers.correction.terms import Table, read_tables
from worker.scorers.manifest import LANGUAGES, Term
from worker.scorers.outputs import Output, columns, leading_columns, output_width
from worker.scorers.parts import Logits
from worker.settings import Settings
from worker.text import Revealer, Words
from worker.training.correction.fitting import Features, Floats
from worker.training.correction.languages import head_starts
from worker.training.correction.probes import read_probes
from worker.training.dataset import Dataset


class Trial:
    """Posts are numbered with the rows first, and then the probes.

    `frozen`, `old` and `new` are the parts' logits: with no correction, with that of `init`, and
    with what has been learnt so far. In `new`, no row has been seen by the terms that scored it.
    """

    def __init__(
        self, init: Bundle, rows: Dataset, outputs: list[Output], settings: Settings
    ) -> None:
        manifest = init.manifest
        self.rows, self.probes, self.outputs = rows, read_probes(), outputs
        self.tables = read_tables(init)
        chooser = LanguageChooser(init.read(LANGUAGES), manifest.preprocessing)
        texts = [*rows.texts, *self.probes.texts]
        if manifest.reveals:
            texts = list(Revealer(chooser)(texts))
        scored = load_scorer(init.uncorrected, settings).score(texts)
        self.parts = scored.parts
        passages = scored.passages(np.arange(len(self.parts.owners)))
        words = chooser.read(passages)
        self.features = Features.of(words)

        self._tags = list(
            zip([*rows.langs, *self.probes.langs], chooser.detect(texts), strict=True)
        )
        own = texts[: len(rows)]
        own_words = chooser.read(own)
        known = manifest.correction.languages if manifest.correction else {}
        self.languages = head_starts(chooser, own, own_words, self._tags[: len(rows)], known)

        def named(texts: list[str], words: Words, among: Mapping[str, float]) -> NDArray[np.str_]:
            return np.array([*among, ""])[chooser.choose(texts, words, among)]

        self.row_languages = named(own, own_words, self.languages)
        self._part_languages = named(passages, words, self.languages)
        added = output_width(outputs) - self.parts.logits.shape[1]
        self.frozen = self.old = np.pad(self.parts.logits, ((0, 0), (0, added)))
        if known:
            self.old = self._corrected(self.tables, named(passages, words, known))
        self.new = self._corrected(self.tables, self._part_languages)

    def applies(self, term: Term) -> NDArray[np.bool_]:
        """Say for each part whether `term` corrects it."""
        return _in_language(self._part_languages, term)

    def taught_rows(self, term: Term) -> NDArray[np.bool_]:
        return _in_language(self.row_languages, term)

    def floors(self, output: Output) -> Floats:
        """Return the logit from which the model's own thresholds flag each post."""
        lowest = {
            tags: min(model_threshold(output, tag) for tag in tags if _says(tag, tags))
            for tags in set(self._tags)
        }
        return output.calibration.logits([lowest[tags] for tags in self._tags])

    def by_post(self, logits: Logits, output: Output) -> Logits:
        """Reduce the parts' logits to [post, label] for one output."""
        parts = replace(self.parts, logits=logits)
        found = parts.by_text(len(self._tags), leading_columns(self.outputs))
        return found[:, columns(self.outputs)[output.name]]

    def predicted(self, logits: Logits, output: Output) -> NDArray[np.intp]:
        """Return each post's class. Those of a binary output are no, yes."""
        own = self.by_post(logits, output)
        found = own.argmax(axis=1) if output.classes else own[:, 0] >= self.floors(output)
        return np.asarray(found, np.intp)

    def wrong_probes(self, logits: Logits) -> dict[str, int]:
        """Count the probes that get the wrong label, by language."""
        score = self.outputs[0]
        truth = next(iter(self.probes.targets.values()))[:, 0]
        wrong = self.predicted(logits, score)[len(self.rows) :] != truth
        return {lang: int(wrong[self.probes.langs == lang].sum()) for lang in self.probes.languages}

    def _corrected(self, tables: Mapping[Term, Table], languages: NDArray[np.str_]) -> Logits:
        logits = self.frozen.copy()
        for term, table in tables.items():
            shifts = self.features.shifts(table) * _in_language(languages, term)[:, None]
            logits[:, columns(self.outputs)[term.output]] += shifts
        return logits


def _says(tag: str, tags: tuple[str, str]) -> bool:
    """Of a post's declared and detected tags, the first counts only if it names a language."""
    return tag != UNKNOWN_LANGUAGE or tag == tags[1]


def _in_language(languages: NDArray[np.str_], term: Term) -> NDArray[np.bool_]:
    return np.asarray(
        languages == term.language if term.language else np.ones(len(languages), bool)
    )
