"""Build `default` from the data folder. The teacher's kept answers are reused."""

from pathlib import Path

import click

from models.teacher.plan import HERE, Plan
from models.teacher.steps import write_labelled, write_taught
from models.teacher.teacher import Teacher
from worker.inputs import ReadOptions
from worker.scorers.bundle import Bundle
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

    def trained(recipe: str, out: Path, init: Bundle | None = None) -> None:
        if not (out.parent == BUILD and out.exists()):
            train(read_recipe(recipe), [], out, options=ReadOptions(), settings=settings, init=init)

    if new_teacher:
        write_labelled(plan)
        trained(str(HERE / "teacher.toml"), TEACHER)
    write_taught(plan, Teacher(Bundle.open(TEACHER), HERE, BUILD))
    trained(str(HERE / "student.toml"), BUILD / "student")
    trained("default", HERE.parent / "default", Bundle.open(BUILD / "student"))


if __name__ == "__main__":
    main()
