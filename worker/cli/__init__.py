"""The `postsieve` command. Each command imports what it needs when it runs, so help is quick."""

import logging
import signal
import sys
from typing import Any

import click

from worker.cli import classify, compare, evaluate, feedback, kafka, local, models, serve, tune
from worker.errors import exiting_on_error


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with exiting_on_error():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        classify.classify,
        kafka.run,
        kafka.send,
        kafka.tail,
        kafka.replay,
        feedback.decisions,
        feedback.rescore,
        local.demo,
        local.dev,
        serve.serve,
        models.train,
        evaluate.evaluate,
        tune.tune,
        compare.compare,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="postsieve")
@click.pass_context
def main(context: click.Context) -> None:
    """Flag hate, threats, insults and profanity in social-media posts.

    Settings come from POSTSIEVE_* environment variables and from .env.
    """
    if context.invoked_subcommand == "run":
        return  # Faust sets up its own logging and signals.
    log = logging.getLogger("worker")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
    log.propagate = False
    # Unwind as for Ctrl-C, so that child processes and scratch folders go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
