"""Faust as its tutorial uses it, with a constant score. It is not safe to deploy."""

import faust

from worker.settings import Settings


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


def app_and_topics() -> tuple[faust.App, faust.TopicT, faust.TopicT]:
    settings = Settings.load()
    app = faust.App(
        settings.group,
        broker=f"kafka://{settings.broker}",
        web_bind="127.0.0.1",
        broker_commit_interval=0.5,
    )
    raw = app.topic(settings.raw_topic, value_type=Post)
    return app, raw, app.topic(settings.labelled_topic, value_type=Verdict)


app, raw, labelled = app_and_topics()


@app.agent(raw)
async def moderate(stream: faust.StreamT[Post]) -> None:
    async for post in stream:
        await labelled.send(key=post.id, value=Verdict(post.id, post.text, post.lang, 0, False))
