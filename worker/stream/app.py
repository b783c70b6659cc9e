"""The Faust app and its one agent."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import faust
from faust.cli.worker import worker as worker_command
from kafka import KafkaAdminClient

from worker import metrics
from worker.broker.admin import (
    check_group,
    check_writable,
    ensure_topics,
    ensure_verdict_topics,
    request_capacity,
)
from worker.broker.connection import connect, connected, explaining_errors
from worker.classifier import Classifier
from worker.errors import BrokerError, exiting_on_error
from worker.memory import freeze_gc
from worker.records import Decision
from worker.reloading import Reloader
from worker.settings import Settings
from worker.stream.consumer import FAUST_LOG, ChunkedApp, ChunkSchema
from worker.stream.ledger import Chunk
from worker.stream.logs import tune_logging
from worker.stream.outputs import OutputRecord
from worker.stream.publisher import Publisher
from worker.stream.sieve import Sieve
from worker.stream.watchdog import failing_fast
from worker.web.activity import FLAGS_KEPT
from worker.web.server import Server, listen
from worker.web.service import Service

log = logging.getLogger(__name__)

_COMMIT_SECONDS, _SUMMARY_SECONDS, _DECISION_SECONDS = 0.5, 60, 10


def app_from_environment() -> "App":
    """Build the app from the settings, or exit with the line that names the wrong one."""
    with exiting_on_error():
        return App(Settings.load())


class App(ChunkedApp):
    """The Faust app. It loads the model only in `prepare`, so that `faust --help` is quick."""

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_web = False  # Faust's own routes are open to anyone.
        enable_kafka_producer = False  # `Publisher` has its own.

    sieve: Sieve
    _publisher: Publisher
    _request_capacity: int
    _service: Service
    _server: Server | None = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings,
            broker=[f"kafka://{server}" for server in settings.servers],
            broker_commit_interval=_COMMIT_SECONDS,
            stream_wait_empty=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            worker_redirect_stdouts=False,
            Worker=Worker,
        )
        raw = self.topic(settings.raw_topic, schema=ChunkSchema())
        self.agent(raw, name="postsieve")(self._moderate)
        self.timer(_SUMMARY_SECONDS)(self._log_summary)

    def prepare(self, options: Mapping[str, Any]) -> None:
        """Start HTTP, load the model and make the topics, before the worker joins its group.

        `options` are those of Faust's command line, whose web options apply to our server.
        """
        given = {"web_host": options["web_bind"], "web_port": options["web_port"]}
        settings = self.settings.model_copy(update={k: v for k, v in given.items() if v})
        self._service = Service(settings, self)
        if options["with_web"]:  # Before the model, so that probes get an answer meanwhile.
            self._server = Server(self._service, listen(settings))
        reloader = Reloader(self.settings)
        self.sieve = Sieve(self.settings, reloader.classifier)
        self._service.score_with(reloader.classifier)
        self._service.reload_problem = lambda: reloader.problem
        self.admin = connect(KafkaAdminClient, settings)
        with explaining_errors(settings):
            check_group(self.admin, settings)
            ensure_verdict_topics(self.admin, settings, reloader.classifier.policy)
            ensure_topics(self.admin, settings.topics, settings.partitions)
            self._request_capacity = request_capacity(self.admin, settings)
        if self._server:
            self._server.announce()
        freeze_gc()
        reloader.watch(self._swap)

    def _swap(self, classifier: Classifier) -> None:
        """Score with `classifier` from the next chunk on. It blocks while new topics are made.

        Raises `BrokerError` if a new queue cannot be written to, as that would stop the worker.
        """
        if added := set(classifier.policy.topics) - set(self.sieve.classifier.policy.topics):
            with connected(KafkaAdminClient, self.settings) as admin:
                ensure_verdict_topics(admin, self.settings, classifier.policy)
                check_writable(admin, sorted(added))
        self.sieve.classifier = classifier
        self._service.score_with(classifier)

    async def on_start(self) -> None:
        await super().on_start()
        log.info("scoring %s with %s", self.settings.raw_topic, self.sieve.classifier.bundle.id)
        self._publisher = Publisher(self.settings, self._request_capacity)
        with failing_fast():
            await self._publisher.start()

    async def on_stop(self) -> None:
        await super().on_stop()
        await self._publisher.stop()
        if self._server:
            await asyncio.to_thread(self._server.stop)
        await self._log_summary()

    async def publish_decision(self, decision: Decision) -> None:
        """Publish a decision, and return once the broker has confirmed it. Any loop may await it.

        Raises `BrokerError` if the broker refuses it or does not answer in time.
        """
        if not self.joined:
            raise BrokerError("the worker is not connected to Kafka: try again")
        topic = self.settings.decisions_topic
        work = self._publisher.publish_whole(topic, decision.id.encode(), decision.to_json())
        try:
            async with asyncio.timeout(_DECISION_SECONDS):
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))
        except TimeoutError:
            raise BrokerError(
                f"Kafka has not confirmed the record for {topic}: try again"
            ) from None
        metrics.PUBLISHED.labels(topic).inc()

    async def _moderate(self, chunks: faust.StreamT[Chunk]) -> None:
        """Score each chunk while the one before it is being published."""
        publishing: asyncio.Task[None] | None = None
        # Always the same thread, whose core then has the model in its cache.
        loop, scoring = asyncio.get_running_loop(), ThreadPoolExecutor(1, "sieve")
        with failing_fast():
            async for chunk in chunks.noack():  # type: ignore[attr-defined]
                started = time.monotonic()
                outputs = await loop.run_in_executor(scoring, self.sieve.sift, chunk.records)
                self.consumer.fetcher.note_pace(chunk, time.monotonic() - started)
                if publishing:
                    await publishing
                publishing = asyncio.create_task(self._publish(chunk, outputs))

    async def _publish(self, chunk: Chunk, outputs: Mapping[str, Sequence[OutputRecord]]) -> None:
        with failing_fast():
            with metrics.STAGE.labels("stream", "publish").time():
                await self._publisher.publish(outputs)
            self.consumer.ledger.confirm(chunk)
            for topic, own in outputs.items():
                metrics.PUBLISHED.labels(topic).inc(len(own))
            flags = outputs.get(self.settings.flagged_topic, ())
            latest = [flag.verdict() for flag in flags[-FLAGS_KEPT:] if flag.is_verdict]
            self._service.activity.note(latest)

    async def _log_summary(self, *_: Any) -> None:
        log.info("so far: %s", self.sieve.summary())


class Worker(faust.Worker):
    """Faust's worker process, with postsieve's logging and start-up."""

    app: App
    logger = FAUST_LOG

    def __init__(self, app: App, **options: Any) -> None:
        app.conf.web_enabled = False
        super().__init__(app, **options)
        # With no `-l`, Faust's spinner sets the root logger to DEBUG, at up to 75 µs a post.
        self.spinner = None
        self._json_logs = app.settings.log_format == "json"
        if self._json_logs:  # Faust prints a banner and blank lines past its logging.
            self.quiet = True
            worker_command.on_worker_created = lambda *_: None  # type: ignore[method-assign]

    async def on_execute(self) -> None:
        """Prepare the app. Faust calls this once logging is set up, and before it connects."""
        tune_logging(as_json=self._json_logs)
        with failing_fast():
            self.app.prepare(click.get_current_context().params)
