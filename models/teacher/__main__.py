"""Build the shipped models from the data folder.

The teacher's kept answers are reused, and so is each model that is already in the build folder.
"""

import shutil
from pathlib import Path

import click

from models.teacher import steps
from models.teacher.plan import HERE, Plan
from models.teacher.teacher import Teacher
from worker.inputs import ReadOptions
from worker.scorers import load_scorer
from worker.scorers.bundle import FIRST_STAGE, Bundle
from worker.settings import Settings
from worker.training.recipe import read_recipe
from worker.training.train import train

BUILD, TEACHER = HERE.parents[1] / "build", HERE / "labse"


@click.command(help=__doc__)
@click.option("--new-teacher", is_flag=True, help="Train a teacher in place of the kept one.")
def main(new_teacher: bool) -> None:
    settings = Settings.load()
    if not settings.data:
        raise click.UsageError("set POSTSIEVE_DATA to the data folder")
    plan = Plan.read(settings.data, BUILD)

    def trained(recipe: str | Path, out: Path, init: Bundle | None = None) -> Bundle:
        if not (out.parent == BUILD and out.exists()):
            plain = ReadOptions()
            train(read_recipe(str(recipe)), [], out, options=plain, settings=settings, init=init)
        return Bundle.open(out)

    def shipped(name: str, init: Bundle | None = None) -> Bundle:
        bundle = trained(name, HERE.parent / name, init)
        # A shipped cascade finds its first stage beside it, and needs no copy.
        shutil.rmtree(bundle.folder / FIRST_STAGE, ignore_errors=True)
        return bundle

    if new_teacher:
        steps.write_labelled(plan)
        trained(HERE / "teacher.toml", TEACHER)
    teacher = Teacher(Bundle.open(TEACHER), HERE, BUILD)
    steps.write_taught(plan, teacher)

    student = trained(HERE / "student.toml", BUILD / "student")
    steps.write_mistakes(plan, teacher, load_scorer(student, settings))
    fast = shipped("fast", student)

    steps.write_doubtful(plan, load_scorer(fast, settings))
    trained(HERE / "encoder.toml", BUILD / "encoder")
    shipped("default")

    steps.write_answers(plan, teacher)
    shipped("accurate")


if __name__ == "__main__":
    main()
