"""Google's batch protocol: a `multipart/mixed` body whose parts are HTTP requests or responses.

aiohttp's multipart reader does not fit. Google's Python client ends its lines with a bare LF and
folds its headers, and HELM puts a whole comment in `Content-ID`.
"""

import asyncio
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from email.message import EmailMessage
from typing import NamedTuple, cast
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from worker.web.admission import Answer
from worker.web.refusals import Refusal

_MAX_CALLS = 1000
_CALLS_AT_ONCE, _BYTES_AT_ONCE = 32, 16 << 10
_MAX_ANSWER_BYTES = 8 << 20
_MAX_HEADERS = 100
_BLANK_LINE = re.compile(rb"(?:\A|\n)\r?\n")
_FOLD = re.compile(r"\r?\n(?=[ \t])")
_REQUEST_LINE = re.compile(rb"\s*([A-Z]+) (?:https?://[^/\s]+)?([^?\s]+)\??(\S*)[^\n]*\n?")


class Call(NamedTuple):
    """One request of a batch. The names of its headers are in lower case."""

    id: str | None
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes


def read_calls(content_type: str, body: bytes) -> Iterator[Call]:
    """Return the calls of a batch, each read only when it is asked for. May raise a `Refusal`."""
    described = EmailMessage()
    described["Content-Type"] = content_type
    if not (described.get_content_maintype() == "multipart" and described.get_boundary()):
        raise Refusal(400, "a batch's Content-Type must be multipart/mixed, with a boundary")
    boundary = re.escape(str(described.get_boundary()).encode(errors="replace"))
    inside, *after = re.split(rb"\n--%b--" % boundary, b"\n" + body, maxsplit=1)
    _, *parts = re.split(rb"\n--%b[ \t]*\r?\n" % boundary, inside, maxsplit=_MAX_CALLS + 1)
    if not (parts and after):
        raise Refusal(400, "the batch is empty or cut short, or does not use its boundary")
    if len(parts) > _MAX_CALLS:
        raise Refusal(413, f"the batch has more than the limit of {_MAX_CALLS:,} requests")
    return map(_read_call, parts)


def _read_call(part: bytes) -> Call:
    part_headers, request = _read_headers(part)
    if not (line := _REQUEST_LINE.match(request)):
        raise Refusal(400, "each part of a batch must be an HTTP request")
    method, path, query = (each.decode("latin-1") for each in line.groups())
    headers, body = _read_headers(request[line.end() :])
    parameters = dict(parse_qsl(query))
    return Call(part_headers.get("content-id"), method, unquote(path), parameters, headers, body)


def _read_headers(message: bytes) -> tuple[dict[str, str], bytes]:
    """Return the headers at the start of a message, and what follows them."""
    head, *body = _BLANK_LINE.split(message, maxsplit=1)
    lines = _FOLD.sub("", head.decode(errors="replace")).splitlines()[:_MAX_HEADERS]
    pairs = (line.partition(":") for line in lines)
    return {name.lower(): value.strip() for name, _, value in pairs}, b"".join(body)


async def answer_calls(calls: Sequence[Call], methods: Mapping[str, Answer]) -> web.Response:
    """Answer each call with the method at its path. One call's `Refusal` does not fail the rest."""
    boundary, body = f"batch_{secrets.token_hex(16)}", bytearray()

    async def answer(call: Call) -> web.Response:
        try:
            if len(body) > _MAX_ANSWER_BYTES:
                raise Refusal(413, "the batch's answer is full: send this request in another")
            if call.method != "POST" or call.path not in methods:
                raise Refusal(404, f"a batch may only POST to {' and '.join(methods)}")
            return await methods[call.path](call.body)
        except Refusal as refusal:
            return refusal.response()

    for some in _in_turns(calls):
        for call, response in zip(some, await asyncio.gather(*map(answer, some)), strict=True):
            body += f"--{boundary}\r\n".encode() + _part(call, response)
    body += f"--{boundary}--\r\n".encode()
    content_type = f"multipart/mixed; boundary={boundary}"
    return web.Response(body=body, headers={"Content-Type": content_type})


def _in_turns(calls: Sequence[Call]) -> Iterator[list[Call]]:
    """Yield a few calls at a time, so that a long batch does not overload the server by itself."""
    some: list[Call] = []
    for call in calls:
        some.append(call)
        if len(some) == _CALLS_AT_ONCE or sum(len(each.body) for each in some) > _BYTES_AT_ONCE:
            yield some
            some = []
    yield some


def _part(call: Call, response: web.Response) -> bytes:
    content = cast(bytes, response.body)
    content_id = call.id and re.sub("^<?", r"\g<0>response-", call.id)
    lines = [
        "Content-Type: application/http",
        *([f"Content-ID: {content_id}"] if content_id else []),
        "",
        f"HTTP/1.1 {response.status} {response.reason}",
        *(f"{name}: {value}" for name, value in response.headers.items()),
        f"Content-Length: {len(content)}",
        "",
    ]
    return b"\r\n".join([*map(str.encode, lines), content, b""])
