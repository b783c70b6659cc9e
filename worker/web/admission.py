"""Bound the memory that requests hold, from a body's first byte to the answer's last."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from aiohttp import web

from worker.web.refusals import Refusal, overloaded

Answer = Callable[[bytes], Awaitable[web.Response]]

MAX_BODY_BYTES = 2 << 20
_BYTES_IN_ALL = 8 << 20
# What a connection and a task cost, so that small requests are bounded too.
_BYTES_A_REQUEST = 8 << 10
_TRANSFER_SECONDS = 10
_POLL_SECONDS = 0.02


class Admission:
    """Reads request bodies, and refuses one unread if its Content-Length would not fit."""

    def __init__(self) -> None:
        self._held = 0

    async def wait_until_idle(self) -> None:
        while self._held:
            await asyncio.sleep(_POLL_SECONDS)

    async def serve(
        self, request: web.Request, answer: Answer, *, trusted: bool = True
    ) -> web.Response:
        """Read the body, and send what `answer` makes of it.

        A request that has yet to show its token is not `trusted`, and may fill only half of the
        memory, so that strangers cannot keep the others out.
        """
        room = _BYTES_IN_ALL if trusted else _BYTES_IN_ALL // 2
        with ExitStack() as holding:
            response = await answer(await self._read(request, holding, room))
            try:
                async with asyncio.timeout(_TRANSFER_SECONDS):
                    await response.prepare(request)
                    await response.write_eof()
            except (TimeoutError, ConnectionError):
                if request.transport:
                    request.transport.abort()
            return response

    async def _read(self, request: web.Request, holding: ExitStack, room: int) -> bytes:
        body, size = bytearray(), request.content_length or 0
        _check_size(size)
        self._hold(size + _BYTES_A_REQUEST, holding, room)
        try:
            async with asyncio.timeout(_TRANSFER_SECONDS):
                async for piece in request.content.iter_any():
                    body += piece
                    if len(body) > size:  # It is chunked, or compressed.
                        _check_size(len(body))
                        self._hold(len(body) - size, holding, room)
                        size = len(body)
        except TimeoutError:
            raise Refusal(408, f"the body took over {_TRANSFER_SECONDS} s to arrive") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Refusal(400, "the body is cut short, or not encoded as its headers say") from None
        return bytes(body)

    def _hold(self, size: int, holding: ExitStack, room: int) -> None:
        if self._held + size > room:
            raise overloaded()
        self._held += size
        holding.callback(self._release, size)

    def _release(self, size: int) -> None:
        self._held -= size


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
