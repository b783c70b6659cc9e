"""The commands that bring their own broker: `demo` and `dev`."""

import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import cast

import click

from worker.cli.files import FILE, Unreadable, reads_files, rows_of
from worker.cli.printing import write_table
from worker.errors import BrokerError
from worker.inputs import InputFormat, ReadOptions
from worker.records import Post
from worker.settings import Settings

_REDIS_PORT = 6379
_POSTS_KEPT, _CALM_REPEATS = 10_000, 12


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--watch", is_flag=True, help="Then keep sending them, and serve the live page.")
@reads_files()
def demo(file: Path | None, watch: bool, settings: Settings, options: ReadOptions) -> None:
    """Send sample posts, or FILE, through an embedded broker and the real worker."""
    from worker.local.demo import SAMPLES, running_demo
    from worker.scorers.bundle import Bundle

    if file is None:
        settings = settings.model_copy(update={"input": "posts"})
        options = replace(options, input_format=InputFormat.parse())
    unreadable = Unreadable()
    rows = unreadable.without(rows_of(file or SAMPLES, options))
    posts = (row for row in rows if isinstance(row.outcome, Post))
    model = Bundle.open(settings.model)
    click.echo(f"Starting a broker and a worker with {model.id}. On posts.flagged:\n", err=True)
    kept = list(islice(posts, _POSTS_KEPT if watch else 0))
    arrived: Counter[str] = Counter()
    with running_demo(model.folder, settings, with_page=watch) as running:
        flagged_samples = set()
        for topic, verdict in running.verdicts(chain(kept, posts)):
            arrived[topic] += 1
            if topic == "posts.flagged":
                write_table([verdict])
                flagged_samples |= set() if file else {verdict.id}
        labelled, flagged = arrived["posts.labelled"], arrived["posts.flagged"]
        click.echo(f"\n{labelled} posts labelled, {flagged} flagged.")
        if kept:
            if file is None:  # Half of the samples are insults; a real stream has far fewer.
                calm = [r for r in kept if cast(Post, r.outcome).id not in flagged_samples]
                kept += calm * _CALM_REPEATS
            with suppress(KeyboardInterrupt):
                click.echo(f"The live page is at {running.page()} until Ctrl-C.")
                running.feed(kept)
    unreadable.exit_if_any()


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=9092, help="Kafka's port.")
def dev(port: int) -> None:
    """Run Apache Kafka on loopback until Ctrl-C, and Redis if it is installed. Needs Java."""
    from kafka import KafkaAdminClient

    from worker.broker.admin import ensure_topics
    from worker.broker.connection import connected
    from worker.local.kafka import LocalKafka
    from worker.local.processes import LOOPBACK, free_port, is_listening
    from worker.local.redis import has_redis, start_redis

    settings = Settings.load()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="postsieve-")))
        kafka = stack.enter_context(LocalKafka(folder, port=port))
        with connected(KafkaAdminClient, Settings.model_construct(broker=kafka.address)) as admin:
            ensure_topics(admin, settings.topics, settings.partitions)
        if has_redis():
            redis_port = free_port() if is_listening(_REDIS_PORT) else _REDIS_PORT
            stack.enter_context(start_redis(folder, redis_port))
            click.echo(f"Redis is ready: POSTSIEVE_REDIS_URL=redis://{LOOPBACK}:{redis_port}")
        click.echo(f"Kafka is ready: POSTSIEVE_BROKER={kafka.address}")
        click.echo("Ctrl-C stops it and deletes its data.")
        kafka.child.process.wait()
        raise BrokerError(f"Kafka ended: {kafka.child.last_words()}")
