"""`comments:analyze`, which scores a comment and its sentences."""

from collections.abc import Collection
from typing import Any

from worker.records import Post, Verdict
from worker.web.batcher import Batcher
from worker.web.classify import MAX_POSTS
from worker.web.perspective.attributes import Attribute, find_attribute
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
from worker.web.perspective.sentences import Sentence, sentences
from worker.web.refusals import Refusal

# No model has this. HELM and RealToxicityPrompts ask for it beside the rest, and do without it.
_OPTIONAL_ATTRIBUTE = "FLIRTATION"


class _Parameters(Message):
    score_type: ScoreType | None = None
    score_threshold: float | None = None


class _Request(CommentRequest):
    requested_attributes: dict[Echoed, _Parameters | None] | None = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None


async def analyze(body: bytes, batcher: Batcher) -> dict[str, Any]:
    """Answer one request. Raises a `Refusal` that holds Perspective's own error."""
    request, post = read_request(_Request, body)
    model = batcher.classifier.bundle.manifest
    _wanted(request, model.harms, model.categories)  # A bad request is refused unscored.
    spans = sentences(post.text, at_most=MAX_POSTS - 1 if request.span_annotations else 1)
    parts = [Post(text=span.text, lang=post.lang) for span in spans] if len(spans) > 1 else []
    whole, *of_parts = await batcher.classify([post], parts=parts)
    wanted = _wanted(request, whole.harms, whole.scores)  # A reload may have changed the model.
    # A detected language may be wrong, and some clients take any error for a score of zero.
    if post.lang and whole.lang_supported is False and wanted:
        if not request.drop_unsupported_attributes:
            raise _unsupported_language(next(iter(wanted)), whole.lang)
        wanted = {}
    scored = list(zip(spans, of_parts or [whole], strict=True))
    scores = {name: _scores(*each, whole, scored) for name, each in wanted.items()}
    return without_nulls(
        attributeScores={name: own for name, own in scores.items() if own},
        languages=request.languages if post.lang else [whole.lang],
        detectedLanguages=None if post.lang else [whole.lang],
        clientToken=request.client_token,
    )


def _wanted(
    request: _Request, harms: Collection[str], categories: Collection[str]
) -> dict[str, tuple[Attribute, float]]:
    """Return the attributes to score, each with the lowest score that is to be returned."""
    if not (asked := request.requested_attributes):
        raise invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    wanted = {}
    for name, parameters in asked.items():
        optional = name == _OPTIONAL_ATTRIBUTE and len(asked) > 1
        if attribute := find_attribute(name, harms, categories):
            wanted[name] = attribute, (parameters and parameters.score_threshold) or 0.0
        elif not (optional or request.drop_unsupported_attributes):
            raise unknown_attribute(name)
    return wanted


def _scores(
    attribute: Attribute, floor: float, whole: Verdict, spans: list[tuple[Sentence, Verdict]]
) -> dict[str, Any]:
    def score(verdict: Verdict) -> dict[str, Any] | None:
        value = attribute(verdict)
        return {"value": round(value, 6), "type": "PROBABILITY"} if value >= floor else None

    each = ({"begin": span.begin, "end": span.end, "score": score(own)} for span, own in spans)
    kept = [span for span in each if span["score"]]
    return without_nulls(spanScores=kept or None, summaryScore=score(whole))


def _unsupported_language(attribute: str, lang: str) -> Refusal:
    return invalid(
        f"Attribute {attribute} does not support request languages: {lang}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError={"requestedLanguages": [lang], "attribute": attribute},
    )
