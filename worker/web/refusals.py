"""HTTP errors, which all have the shape that Google's APIs use."""

from typing import Any

from aiohttp import web
from pydantic_core import to_json

_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
}
_AGAIN = {"Retry-After": "1"}
# Google's Python client cannot parse a challenge that has no parameter.
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="postsieve"'}, 429: _AGAIN, 503: _AGAIN}


class Refusal(Exception):
    """Ends a request with this HTTP status. The message never quotes a post or a token."""

    def __init__(self, code: int, message: str, *details: dict[str, Any]) -> None:
        super().__init__(message)
        self._code = code
        self._details = details

    def response(self) -> web.Response:
        status = _STATUSES.get(self._code, "INVALID_ARGUMENT")
        error: dict[str, Any] = {"code": self._code, "message": str(self), "status": status}
        if self._details:
            error["details"] = self._details
        response = json_response({"error": error}, self._code)
        response.headers.update(_HEADERS.get(self._code, {}))
        return response


def overloaded() -> Refusal:
    return Refusal(429, "too many posts are waiting to be scored: try again in a second")


def json_response(content: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(content), status=status, content_type="application/json")
