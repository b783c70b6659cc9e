"""Write the teachers' scores by row id, for each source that `default` takes them for.

Scores that are already there are kept.
"""

import csv
from functools import cache

from corpus import BUILD, HERE, derived, rows_of
from derive import mentions

from worker import Classifier
from worker.training.reading import read_scores
from worker.training.recipe import read_recipe

# toxic-bert takes a group's name for abuse. Where people found no hate, it is not shown the name.
NAMELESS = "measuring-hate-speech", "hatemojibuild"


@cache
def teacher(name: str) -> Classifier:
    return Classifier.load(BUILD / name)


for source in read_recipe("default").sources:
    if not source.teacher:
        continue
    path = HERE / source.teacher.name
    name, _, lang = path.stem.rpartition("-")
    rows = rows_of(name, lang) if name else derived(path.stem)
    english = lang == "en" or path.stem == "sentences"
    if english and name != "uli":  # A label of HOF stands. Uli's have only one annotator each.
        rows = [row for row in rows if row.get("label") != "HOF"]
    if name in NAMELESS:
        mention, _ = mentions("en")
        rows = [row | {"text": mention.sub("people", row["text"])} for row in rows]
    scores = read_scores(path) if path.exists() else {}
    if missing := [row for row in rows if row["id"] not in scores]:
        verdicts = teacher("toxic-bert" if english else "multilingual-2").classify(missing)
        scores |= {verdict.id: round(verdict.score, 2) for verdict in verdicts}
    with path.open("w", newline="") as file:
        wanted = {row["id"]: scores[row["id"]] for row in rows}
        csv.writer(file, lineterminator="\n").writerows([("id", "score"), *wanted.items()])
