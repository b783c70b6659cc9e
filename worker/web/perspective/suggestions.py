"""`comments:suggestscore`, which is published as a moderator's decision."""

from typing import Any

from pydantic import Field

from worker.errors import BrokerError
from worker.records import Decision, Label
from worker.web.perspective.attributes import HARMS, TOXICITY
from worker.web.perspective.messages import (
    CommentRequest,
    Echoed,
    Message,
    ScoreType,
    invalid,
    read_request,
    unknown_attribute,
    without_nulls,
)
from worker.web.refusals import Refusal
from worker.web.service import Service

_PRESENT = 0.5


class _Score(Message):
    value: float = Field(0, ge=0, le=1)  # Protobuf's JSON leaves a zero out.
    type: ScoreType | None = None


class _Scores(Message):
    summary_score: _Score


class _Request(CommentRequest):
    attribute_scores: dict[Echoed, _Scores] = Field(min_length=1)


async def suggest_score(body: bytes, service: Service, *, keeps_text: bool) -> dict[str, Any]:
    """Publish one suggestion, and return once Kafka has confirmed it. Raises a `Refusal` if not."""
    if not service.publish_decision:
        raise Refusal(501, "postsieve serve has no broker for decisions: send this to a worker")
    request, post = read_request(_Request, body)
    scores = {name: each.summary_score.value for name, each in request.attribute_scores.items()}
    if unknown := scores.keys() - {TOXICITY, *HARMS}:
        raise unknown_attribute(min(unknown))
    if not (keeps_text or request.client_token):
        raise invalid("The policy withholds text, so give the post's id as clientToken.")
    decision = Decision(
        id=request.client_token or "",
        decision=_label(scores),
        harms={HARMS[name]: value for name, value in scores.items() if name in HARMS},
        text=post.text if keeps_text else None,
        lang=post.lang,
        reported=True,
    )
    try:
        await service.publish_decision(decision)
    except BrokerError as error:
        raise Refusal(503, str(error)) from None
    return without_nulls(requestedLanguages=request.languages, clientToken=request.client_token)


def _label(scores: dict[str, float]) -> Label:
    if scores.get(TOXICITY, max(scores.values())) >= _PRESENT:
        return "HOF"
    if TOXICITY not in scores:
        raise invalid("A comment without these harms may have others, so give TOXICITY too.")
    return "NOT"
