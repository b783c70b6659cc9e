"""What Perspective's methods share: a request that holds a comment, and the shape of an error."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from worker.errors import BadPostError, Reason, first_problem, printable
from worker.inputs.records.decoding import decode_json
from worker.records import UNKNOWN_LANGUAGE, Post
from worker.web.refusals import Refusal

_ERROR_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"

# To be echoed, a string must hold no lone surrogate.
Echoed = Annotated[
    str, BeforeValidator(lambda v: v.encode(errors="replace") if isinstance(v, str) else v)
]
ScoreType = Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"]


class Message(BaseModel):
    """As in Protobuf's JSON, a name may be spelt either way. Unknown fields are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class _Comment(Message):
    text: str | None = None
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] | None = None


class CommentRequest(Message):
    comment: _Comment | None = None
    languages: Annotated[
        list[Echoed] | None, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = None
    client_token: Echoed | None = None


_Request = TypeVar("_Request", bound=CommentRequest)


def read_request(shape: type[_Request], body: bytes) -> tuple[_Request, Post]:
    """Return a request and its comment, or raise a `Refusal` that holds Perspective's own error."""
    try:
        request = shape.model_validate(decode_json(body))
        if not (request.comment and request.comment.text):
            raise invalid("Comment must be non-empty.", "COMMENT_EMPTY")
        lang = next((tag for tag in request.languages or () if tag != UNKNOWN_LANGUAGE), None)
        return request, Post.from_fields({"text": request.comment.text, "lang": lang})
    except BadPostError as error:
        if error.reason is Reason.TOO_LONG:
            raise invalid(f"Comment text too long: {error}", "COMMENT_TOO_LONG") from None
        raise invalid(f"Invalid JSON payload received: {error}") from None
    except ValidationError as error:
        key, problem, _ = first_problem(error)
        where, problem = printable(key) or "the body", problem.removeprefix("is wrong: ")
        raise invalid(f"Invalid value at {where}: {problem}") from None


def without_nulls(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def unknown_attribute(name: str) -> Refusal:
    return invalid(f"Unknown requested attribute: {printable(name)}")


def invalid(message: str, error_type: str = "INVALID_REQUEST", **more: Any) -> Refusal:
    return Refusal(400, message, {"@type": _ERROR_TYPE, "errorType": error_type, **more})
