"""Write the teacher's score, by row id, for each unlabelled post that `default` takes from it.

Run with POSTSIEVE_DATA set. A file that is already there is kept.
"""

import csv
import tempfile
from pathlib import Path

from worker import Classifier
from worker.inputs import ReadOptions, read_examples
from worker.settings import Settings
from worker.training.recipe import read_recipe
from worker.training.train import train

settings = Settings.load()
recipe = read_recipe(str(Path(__file__).with_name("toxic-bert.toml")))
with tempfile.TemporaryDirectory() as scratch:
    train(recipe, [], Path(scratch, "teacher"), options=ReadOptions(), settings=settings)
    teacher = Classifier.load(Path(scratch, "teacher"))

for source in read_recipe("default").sources:
    if source.teacher and not source.teacher.exists():
        examples = read_examples(Path(settings.data or "", source.file))
        verdicts = teacher.classify(example.post for example in examples if not example.label)
        with source.teacher.open("w", newline="") as file:
            rows = ((verdict.id, round(verdict.score, 2)) for verdict in verdicts)
            csv.writer(file, lineterminator="\n").writerows([("id", "score"), *rows])
