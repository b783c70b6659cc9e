"""The listening socket, and the thread that serves it."""

import asyncio
import errno
import logging
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import cast

from aiohttp import web
from prometheus_client import disable_created_metrics

from worker.errors import SettingsError
from worker.settings import DEFAULT_WEB_PORT, Settings
from worker.web.connections import Connections
from worker.web.guard import is_loopback
from worker.web.routes import Routes
from worker.web.service import Service

log = logging.getLogger(__name__)

# aiohttp quotes the requests that it cannot parse, with their tokens and posts.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL + 1)
_DRAIN_SECONDS = 15
_BACKLOG, _ACCEPTED_AT_ONCE = 1024, 16


def listen(settings: Settings) -> socket.socket:
    """Open the listening socket. If no port is set and the default is taken, use any free one."""
    host, port = settings.web_host, settings.web_port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    address = host, DEFAULT_WEB_PORT if port is None else port
    try:
        return socket.create_server(address, family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(settings.model_copy(update={"web_port": 0}))
        cause = str(error.strerror).partition(" (")[0]
        raise SettingsError(
            f"cannot listen on {host} port {address[1]} ({cause}): "
            "change POSTSIEVE_WEB_PORT or POSTSIEVE_WEB_HOST"
        ) from None


class Server:
    """The HTTP server, which starts at once.

    It has its own thread and event loop, so probes are answered while the model loads and when
    Faust's loop is stuck.
    """

    def __init__(self, service: Service, listener: socket.socket) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service = service
        host, self._port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._port}"
        self._stopping: Future[None] = Future()
        serving = self._serve(Routes(service).application(), listener)
        self._thread = threading.Thread(target=asyncio.run, args=[serving], name="web", daemon=True)
        self._thread.start()

    def announce(self) -> None:
        """Log the address, and anything about it that the user may not expect."""
        settings = self._service.settings
        if settings.web_port is None and self._port != DEFAULT_WEB_PORT:
            log.warning("port %d is taken, so HTTP is on port %d", DEFAULT_WEB_PORT, self._port)
        if not (settings.token or is_loopback(settings.web_host)):
            log.warning("with no POSTSIEVE_TOKEN, only probes and metrics are served")
        log.info("serving %s", self.url)

    def stop(self) -> None:
        """Stop serving. This blocks until the requests in hand have been answered."""
        if not self._stopping.done():
            self._stopping.set_result(None)
        self._thread.join()

    async def _serve(self, app: web.Application, listener: socket.socket) -> None:
        connections = Connections()
        app.middlewares.insert(0, connections.note_use)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_SILENT,
            handler_cancellation=True,
            read_bufsize=32 << 10,
            keepalive_timeout=75,
            shutdown_timeout=1,
        )
        await runner.setup()
        accept = partial(connections.accept, cast(web.Server, runner.server))
        # asyncio accepts `backlog` connections before it lets any be closed to make room. So it is
        # given a small number, and the kernel's queue is lengthened afterwards.
        accepting = await asyncio.get_running_loop().create_server(
            accept, sock=listener, backlog=_ACCEPTED_AT_ONCE
        )
        listener.listen(_BACKLOG)
        history = self._service.activity.record_history(self._service.why_broker_is_silent)
        recording = asyncio.create_task(history)
        await asyncio.wrap_future(self._stopping)
        recording.cancel()
        # aiohttp's own shutdown stops reading, so a body that is on its way would never arrive.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._service.drain(), _DRAIN_SECONDS)
        accepting.close()
        await runner.cleanup()
