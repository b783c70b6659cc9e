"""The papers taken literally: tutorial Faust, TweetTokenizer, and the network padded to 150."""

import faust
import torch

from benchmarks.peers.padded import Padded
from benchmarks.peers.tutorial import Post, Verdict, app_and_topics

torch.set_num_threads(1)
model = Padded()
app, raw, labelled = app_and_topics()


@app.agent(raw)
async def moderate(stream: faust.StreamT[Post]) -> None:
    async for posts in stream.take(32, within=1):
        scores = model.score(model.ids([post.text for post in posts]))
        for post, score in zip(posts, scores, strict=True):
            verdict = Verdict(post.id, post.text, post.lang, score, score >= 0.5)
            await labelled.send(key=post.id, value=verdict)
