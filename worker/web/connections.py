"""Limit the number of open HTTP connections, so that idle ones cannot lock the probes out."""

import asyncio
import sys
import time

from aiohttp import web
from aiohttp.typedefs import Handler

_MOST_CONNECTIONS = 4096
_CLOSED_AT_ONCE = 1 / 8
_BUSY = float("inf")


class Connections:
    """Accepts every new connection, and at the limit closes those that have been idle longest.

    The limit is half of the files that the process may open, which leaves the rest to Kafka, the
    model and the logs. A connection with a request in hand is closed only if all of them have one.
    """

    def __init__(self) -> None:
        self._limit = _connection_limit()
        self._idle_since: dict[web.RequestHandler, float] = {}

    def accept(self, server: web.Server) -> asyncio.Protocol:
        """Return the protocol for a new connection, after making room for it."""
        if len(self._idle_since) >= self._limit:
            self._make_room(server)
        connection = server()
        self._idle_since[connection] = time.monotonic()
        return connection

    @web.middleware
    async def note_use(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._idle_since[request.protocol] = _BUSY
        try:
            return await handler(request)
        finally:
            self._idle_since[request.protocol] = time.monotonic()

    def _make_room(self, server: web.Server) -> None:
        # The server's own list decides what is open. Ours also holds what has closed since.
        now = time.monotonic()
        self._idle_since = {
            each: self._idle_since.get(each, now)
            for each in server.connections
            if each.transport and not each.transport.is_closing()
        }
        excess = len(self._idle_since) - int(self._limit * (1 - _CLOSED_AT_ONCE))
        for each in sorted(self._idle_since, key=self._idle_since.__getitem__)[: max(excess, 0)]:
            del self._idle_since[each]
            if each.transport:
                each.transport.abort()


def _connection_limit() -> int:
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    unlimited = files == resource.RLIM_INFINITY
    return _MOST_CONNECTIONS if unlimited else min(files // 2, _MOST_CONNECTIONS)
