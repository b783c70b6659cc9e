"""The papers taken literally: tutorial Faust, TweetTokenizer, and the network padded to 150.

It serves the same weights as the worker, and writes a smaller verdict. It is not safe to deploy.
"""

from collections.abc import Sequence

import faust
import torch
from nltk.tokenize import TweetTokenizer

from worker.scorers.bundle import Bundle
from worker.scorers.cbigru import read_vocabulary, read_weights
from worker.scorers.cbigru.network import CBiGRU
from worker.settings import Settings
from worker.text import PADDING, UNKNOWN, clean

LENGTH = 150

settings = Settings.load()
bundle = Bundle.open(settings.model)
network = CBiGRU.from_weights(read_weights(bundle))
ids = {token: n for n, token in enumerate(read_vocabulary(bundle).tokens, UNKNOWN + 1)}
tokenizer = TweetTokenizer()
torch.set_num_threads(1)


class Post(faust.Record):
    id: str
    text: str
    lang: str


class Verdict(faust.Record):
    id: str
    text: str
    lang: str
    score: float
    flagged: bool


app = faust.App(
    settings.group,
    broker=f"kafka://{settings.broker}",
    web_bind="127.0.0.1",
    broker_commit_interval=0.5,
)
raw = app.topic(settings.raw_topic, value_type=Post)
labelled = app.topic(settings.labelled_topic, value_type=Verdict)
flagged = app.topic(settings.flagged_topic, value_type=Verdict)


@torch.inference_mode()
def score(posts: Sequence[Post]) -> list[float]:
    rows = []
    for post in posts:
        tokens = tokenizer.tokenize(clean(post.text, bundle.manifest.preprocessing))
        row = [ids.get(token, UNKNOWN) for token in tokens[:LENGTH]] or [UNKNOWN]
        rows.append(row + [PADDING] * (LENGTH - len(row)))
    return list(network(torch.tensor(rows))[:, 0].sigmoid().tolist())


@app.agent(raw)
async def moderate(stream: faust.StreamT[Post]) -> None:
    async for posts in stream.take(32, within=1):
        for post, value in zip(posts, score(posts), strict=True):
            verdict = Verdict(post.id, post.text, post.lang, value, value >= 0.5)
            await labelled.send(key=post.id, value=verdict)
            if verdict.flagged:
                await flagged.send(key=post.id, value=verdict)
