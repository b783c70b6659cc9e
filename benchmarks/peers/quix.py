"""Quix Streams with alt-profanity-check, writing postsieve's records.

It scores in a batching sink, since a call for each record would cost it ten times as much.
"""

import hashlib
import sys

from profanity_check import predict_prob
from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch
from quixstreams.utils.json import dumps

broker, group, raw, labelled, flagged = sys.argv[1:]
app = Application(
    broker,
    consumer_group=group,
    auto_offset_reset="earliest",
    commit_every=1000,
    commit_interval=0.5,
)


class Moderate(BatchingSink):
    def setup(self) -> None:
        self._producer = app.get_producer()

    def write(self, batch: SinkBatch) -> None:
        items = list(batch)
        scores = predict_prob([item.value["text"] for item in items]).round(6).tolist()
        for item, score in zip(items, scores, strict=True):
            post, hof = item.value, score >= 0.5
            identity = f"{post['id']} {post['lang']} {post['text']}"
            verdict = {
                "schema_version": 1,
                "verdict_id": hashlib.sha256(identity.encode()).hexdigest()[:32],
                "id": post["id"],
                "text": post["text"],
                "truncated": False,
                "lang": post["lang"],
                "lang_supported": post["lang"] == "en",
                "author": post.get("author"),
                "created_at": post.get("created_at"),
                "flagged": hof,
                "label": "HOF" if hof else "NOT",
                "score": score,
                "threshold": 0.5,
                "category": "PRFN" if hof else None,
                "target": None,
                "scores": {},
                "evidence": [],
                "queues": [flagged] if hof else [],
                "reason": "score" if hof else None,
                "model": "alt-profanity-check",
                "policy": "default",
                "source": {"topic": raw, "partition": batch.partition, "offset": item.offset},
                "meta": {},
            }
            value = dumps(verdict)
            for topic in labelled, *verdict["queues"]:
                self._producer.produce(topic, value, post["id"])
        self._producer.flush()


app.dataframe(app.topic(raw)).sink(Moderate())
app.run()
