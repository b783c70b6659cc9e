"""The commands that bring their own broker: `demo` and `dev`."""

import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import click

from worker.cli.files import FILE, Unreadable, reads_files, rows_of
from worker.cli.printing import write_table
from worker.errors import BrokerError
from worker.inputs import InputFormat, ReadOptions
from worker.records import Post
from worker.settings import Settings

_REDIS_PORT = 6379


@click.command()
@click.argument("file", type=FILE, required=False)
@reads_files()
def demo(file: Path | None, settings: Settings, options: ReadOptions) -> None:
    """Send sample posts, or FILE, through an embedded broker and the real worker."""
    from worker.local.demo import SAMPLES, run_demo
    from worker.scorers.bundle import Bundle

    if file is None:
        settings = settings.model_copy(update={"input": "posts"})
        options = replace(options, input_format=InputFormat.parse())
    unreadable = Unreadable()
    rows = unreadable.without(rows_of(file or SAMPLES, options))
    posts = (row for row in rows if isinstance(row.outcome, Post))
    model = Bundle.open(settings.model)
    click.echo(f"Starting a broker and a worker with {model.id}. On posts.flagged:\n", err=True)
    arrived: Counter[str] = Counter()
    for topic, verdict in run_demo(posts, model.folder, settings):
        arrived[topic] += 1
        if topic == "posts.flagged":
            write_table([verdict])
    click.echo(f"\n{arrived['posts.labelled']} posts labelled, {arrived['posts.flagged']} flagged.")
    unreadable.exit_if_any()


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=9092, help="Kafka's port.")
def dev(port: int) -> None:
    """Run Apache Kafka on loopback until Ctrl-C, and Redis if it is installed. Needs Java."""
    from worker.broker.topics import ensure_topics
    from worker.local.kafka import LocalKafka
    from worker.local.processes import LOOPBACK, free_port, is_listening
    from worker.local.redis import has_redis, start_redis

    settings = Settings.load()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="postsieve-")))
        kafka = stack.enter_context(LocalKafka(folder, port=port))
        plain = Settings.model_construct(broker=kafka.address, partitions=settings.partitions)
        ensure_topics(plain, settings.topics)
        if has_redis():
            redis_port = free_port() if is_listening(_REDIS_PORT) else _REDIS_PORT
            stack.enter_context(start_redis(folder, redis_port))
            click.echo(f"Redis is ready: POSTSIEVE_REDIS_URL=redis://{LOOPBACK}:{redis_port}")
        click.echo(f"Kafka is ready: POSTSIEVE_BROKER={kafka.address}")
        click.echo("Ctrl-C stops it and deletes its data.")
        kafka.child.process.wait()
        raise BrokerError(f"Kafka ended: {kafka.child.last_words()}")
