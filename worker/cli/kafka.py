"""The commands that talk to the user's broker: `run`, `send`, `tail` and `replay`."""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from worker.cli.files import FILE, Unreadable, reads_files, rows_of
from worker.cli.printing import Line, writer
from worker.errors import Reason
from worker.inputs import ReadOptions
from worker.records import Post, Verdict
from worker.settings import Settings


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("faust_options", nargs=-1, type=click.UNPROCESSED)
def run(faust_options: Sequence[str]) -> None:
    """Start the worker. The same as: faust -A worker worker."""
    from worker.stream.app import app_from_environment

    # Not `-A worker`, which would find a worker.py of the user's own first.
    sys.argv[1:] = ["worker", *faust_options]
    app_from_environment().main()


@click.command()
@click.argument("file", type=FILE)
@reads_files()
def send(file: Path, settings: Settings, options: ReadOptions) -> None:
    """Produce a file of posts to posts.raw. Exits 1 if any row could not be sent."""
    from kafka import KafkaAdminClient

    from worker.broker.admin import ensure_topics
    from worker.broker.connection import connected
    from worker.broker.sending import sending

    with connected(KafkaAdminClient, settings) as admin:
        ensure_topics(admin, [settings.raw_topic], settings.partitions)
    unreadable = Unreadable()
    with sending(settings, settings.raw_topic, count=True) as sender:
        for row in unreadable.without(rows_of(file, options)):
            post_id = row.outcome.id if isinstance(row.outcome, Post) else None
            sender.send(f"line {row.line}", post_id.encode() if post_id else None, row.record)
    for name in sender.too_large:
        fix = "raise its max.message.bytes, or POSTSIEVE_MAX_REQUEST_BYTES"
        unreadable.report(name, f"too large for {settings.raw_topic}: {fix}")
    click.echo(f"sent {sender.confirmed} records to {settings.raw_topic}", err=True)
    unreadable.exit_if_any()


@click.command()
@click.argument("topic", required=False)
@click.option("--from-start/--from-end", default=True, help="Begin with what the topic holds.")
@click.option("--count", type=click.IntRange(1), help="Stop after this many records.")
@click.option("--output", type=click.Choice(["table", "jsonl"]), help="As for classify.")
def tail(topic: str | None, from_start: bool, count: int | None, output: str | None) -> None:
    """Print a topic's records as they arrive; by default, posts.flagged."""
    from worker.broker.reading import reading

    settings, write = Settings.load(), writer(output)
    with reading(settings, [topic or settings.flagged_topic], from_start=from_start) as consumer:
        for record in islice(consumer, count):
            write([_as_line(record)])


@click.command()
@click.option(
    "--reason",
    "reasons",
    multiple=True,
    type=click.Choice([reason.value for reason in Reason]),
    help="Only letters that died for this reason. May be repeated.",
)
def replay(reasons: Sequence[str]) -> None:
    """Send dead letters back to posts.raw, each once."""
    from worker.broker import replay

    settings, unsent = Settings.load(), Unreadable()
    replayed = replay.replay(settings, [Reason(reason) for reason in reasons or Reason])
    for name in replayed.too_large:
        unsent.report(name, "too large to send again; its headers name the original record")
    click.echo(f"sent {replayed.sent} dead letters to {settings.raw_topic}", err=True)
    unsent.exit_if_any()


def _as_line(record: Any) -> Line:
    """Return a record as a verdict if it is one, or else as its key, value and headers."""

    def text(raw: bytes | None) -> str | None:
        return None if raw is None else raw.decode(errors="backslashreplace")

    try:
        return Verdict.model_validate_json(record.value or b"")
    except ValidationError:
        headers = {name: text(value) for name, value in record.headers}
        return {"key": text(record.key), "value": text(record.value), **headers}
