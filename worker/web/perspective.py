"""`POST /v1alpha1/comments:analyze`, in the shapes of Google's Perspective API."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from worker.errors import BadPostError, Reason, first_problem, printable
from worker.inputs.records.decoding import decode_json
from worker.records import Post, Verdict
from worker.scorers.manifest import Manifest
from worker.web.batcher import Batcher
from worker.web.classify import MAX_POSTS
from worker.web.refusals import Refusal
from worker.web.sentences import Sentence, sentences

_Attribute = Callable[[Verdict], float]

_HARM_ATTRIBUTES = {
    "SEVERE_TOXICITY": "severe",
    "IDENTITY_ATTACK": "identity_attack",
    "INSULT": "insult",
    "PROFANITY": "profanity",
    "THREAT": "threat",
    "SEXUALLY_EXPLICIT": "sexual",
}
# These stand in where the model has categories, but not the harm.
_CATEGORY_ATTRIBUTES = {"IDENTITY_ATTACK": "HATE", "INSULT": "OFFN", "PROFANITY": "PRFN"}
_ERROR_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"

# To be echoed, a string must hold no lone surrogate.
_Echoed = Annotated[
    str, BeforeValidator(lambda v: v.encode(errors="replace") if isinstance(v, str) else v)
]


class _Message(BaseModel):
    """As in Protobuf's JSON, a name may be spelt either way. Unknown fields are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class _Comment(_Message):
    text: str | None = None
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] | None = None


class _Parameters(_Message):
    score_type: Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"] | None = None
    score_threshold: float | None = None


class _Request(_Message):
    comment: _Comment | None = None
    requested_attributes: dict[_Echoed, _Parameters | None] | None = None
    languages: Annotated[
        list[_Echoed] | None, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    client_token: _Echoed | None = None


async def analyze(body: bytes, batcher: Batcher) -> dict[str, Any]:
    """Answer one request. Raises a `Refusal` that holds Perspective's own error."""
    request, post = _read(body)
    wanted = _wanted(request, batcher.classifier.bundle.manifest)
    spans = sentences(post.text, at_most=MAX_POSTS - 1 if request.span_annotations else 1)
    parts = [Post(text=span.text, lang=post.lang) for span in spans] if len(spans) > 1 else []
    whole, *of_parts = await batcher.classify([post], parts=parts)
    if whole.lang_supported is False and wanted:
        if not request.drop_unsupported_attributes:
            raise _unsupported_language(next(iter(wanted)), whole.lang, declared=bool(post.lang))
        wanted = {}
    scored = list(zip(spans, of_parts or [whole], strict=True))
    scores = {name: _scores(*each, whole, scored) for name, each in wanted.items()}
    answer = {
        "attributeScores": {name: own for name, own in scores.items() if own},
        "languages": request.languages if post.lang else [whole.lang],
        "detectedLanguages": None if post.lang else [whole.lang],
        "clientToken": request.client_token,
    }
    return {name: value for name, value in answer.items() if value is not None}


def _read(body: bytes) -> tuple[_Request, Post]:
    try:
        request = _Request.model_validate(decode_json(body))
        if not (request.comment and request.comment.text):
            raise _invalid("Comment must be non-empty.", "COMMENT_EMPTY")
        lang = request.languages[0] if request.languages else None
        return request, Post.from_fields({"text": request.comment.text, "lang": lang})
    except BadPostError as error:
        if error.reason is Reason.TOO_LONG:
            raise _invalid(f"Comment text too long: {error}", "COMMENT_TOO_LONG") from None
        raise _invalid(f"Invalid JSON payload received: {error}") from None
    except ValidationError as invalid:
        key, problem, _ = first_problem(invalid)
        where, problem = printable(key) or "the body", problem.removeprefix("is wrong: ")
        raise _invalid(f"Invalid value at {where}: {problem}") from None


def _wanted(request: _Request, model: Manifest) -> dict[str, tuple[_Attribute, float]]:
    """Return the attributes to score, each with the lowest score that is to be returned."""
    if not request.requested_attributes:
        raise _invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    wanted = {}
    for name, parameters in request.requested_attributes.items():
        if attribute := _attribute(name, model):
            wanted[name] = attribute, (parameters and parameters.score_threshold) or 0.0
        elif not request.drop_unsupported_attributes:
            raise _invalid(f"Unknown requested attribute: {printable(name)}")
    return wanted


def _attribute(name: str, model: Manifest) -> _Attribute | None:
    """Return the function that reads an attribute from a verdict, if the model can answer it."""
    harm, category = _HARM_ATTRIBUTES.get(name, ""), _CATEGORY_ATTRIBUTES.get(name, "")
    if name == "TOXICITY":
        return lambda verdict: verdict.score
    if harm in model.harms:
        return lambda verdict: verdict.harms[harm]
    if category in model.categories:
        # A category's score is conditional on HOF, and an attribute's is not.
        return lambda verdict: verdict.score * verdict.scores[category]
    return None


def _scores(
    attribute: _Attribute, floor: float, whole: Verdict, spans: list[tuple[Sentence, Verdict]]
) -> dict[str, Any]:
    def score(verdict: Verdict) -> dict[str, Any] | None:
        value = attribute(verdict)
        return {"value": round(value, 6), "type": "PROBABILITY"} if value >= floor else None

    each = ({"begin": span.begin, "end": span.end, "score": score(own)} for span, own in spans)
    both = {"spanScores": [span for span in each if span["score"]], "summaryScore": score(whole)}
    return {field: value for field, value in both.items() if value}


def _unsupported_language(attribute: str, lang: str, *, declared: bool) -> Refusal:
    which = "requestedLanguages" if declared else "detectedLanguages"
    return _invalid(
        f"Attribute {attribute} does not support request languages: {lang}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError={which: [lang], "attribute": attribute},
    )


def _invalid(message: str, error_type: str = "INVALID_REQUEST", **more: Any) -> Refusal:
    return Refusal(400, message, {"@type": _ERROR_TYPE, "errorType": error_type, **more})


def discovery_document(root_url: str) -> dict[str, Any]:
    """Return the document from which Google's client libraries learn where to send a comment."""
    method = {
        "id": "commentanalyzer.comments.analyze",
        "httpMethod": "POST",
        "path": "v1alpha1/comments:analyze",
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": "AnalyzeCommentRequest"},
        "response": {"$ref": "AnalyzeCommentResponse"},
    }
    schemas = "AnalyzeCommentRequest", "AnalyzeCommentResponse"
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "parameters": {"key": {"type": "string", "location": "query"}},
        "schemas": {name: {"id": name, "type": "object", "properties": {}} for name in schemas},
        "resources": {"comments": {"methods": {"analyze": method}}},
    }
