import json
from types import SimpleNamespace

import pytest

from tests.models import toy
from worker import Classifier
from worker.stream.sieve import Sieve


class Topics:
    """A pipeline with no worker process. `score` does a worker's job on new records."""

    def __init__(self, pipeline):
        self.pipeline, self.settings = pipeline, pipeline.settings
        self.policy = pipeline.folder / "policy.toml"
        # Its partitioner is not the worker's, as if the topics had since gained partitions.
        self._producer, self._offset = pipeline.producer(), 0

    def score(self, rules, posts, **options):
        """Each post is a dict, or an id to send a tombstone for."""
        self.policy.write_text(rules)
        records = []
        for post in posts:
            deleted = isinstance(post, str)
            key, value = (post.encode(), None) if deleted else (None, json.dumps(post).encode())
            fields = {"key": key, "value": value, "partition": 0, "headers": [("tracestate", b"1")]}
            self._producer.produce(self.settings.raw_topic, **fields)
            place = {"topic": self.settings.raw_topic, "offset": self._offset}
            records.append(SimpleNamespace(**fields, **place))
            self._offset += 1
        sieve = Sieve(
            self.settings, Classifier.load("fast", policy=self.policy, settings=self.settings)
        )
        for topic, outputs in sieve.sift(records).items():
            for output in outputs:
                self._producer.produce(topic, output.value, output.key, **options)
        assert self._producer.flush(120) == 0

    def decide(self, *decisions):
        self.pipeline.send(decisions, topic=self.settings.decisions_topic, partition=0)

    def run(self, *arguments, **settings):
        return toy.run(*arguments, **self.pipeline.given | {"model": "fast"} | settings)


@pytest.fixture
def topics(pipeline):
    return Topics(pipeline(partitions=2).make_topics())
