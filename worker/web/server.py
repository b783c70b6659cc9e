"""The listening socket, and the thread that serves it."""

import asyncio
import errno
import logging
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

from aiohttp import web
from prometheus_client import disable_created_metrics

from worker.errors import SettingsError
from worker.settings import DEFAULT_WEB_PORT, Settings
from worker.web.guard import is_loopback
from worker.web.routes import Routes
from worker.web.service import Service

log = logging.getLogger(__name__)

# aiohttp quotes the requests that it cannot parse, with their tokens and posts.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL + 1)
_DRAIN_SECONDS = 15


def listen(settings: Settings) -> socket.socket:
    """If no port is set and the default is taken, as by another worker, any free one will do."""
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
    """Has its own event loop, so probes answer while the model loads or Faust's loop is stuck."""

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
        settings = self._service.settings
        if settings.web_port is None and self._port != DEFAULT_WEB_PORT:
            log.warning("port %d is taken, so HTTP is on port %d", DEFAULT_WEB_PORT, self._port)
        if not (settings.token or is_loopback(settings.web_host)):
            log.warning("with no POSTSIEVE_TOKEN, only probes and metrics are served")
        log.info("serving %s", self.url)

    def stop(self) -> None:
        """Blocks while the requests in hand are answered."""
        if not self._stopping.done():
            self._stopping.set_result(None)
        self._thread.join()

    async def _serve(self, app: web.Application, listener: socket.socket) -> None:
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
        await web.SockSite(runner, listener, backlog=1024).start()
        recording = asyncio.create_task(self._service.activity.record_history())
        await asyncio.wrap_future(self._stopping)
        recording.cancel()
        # aiohttp's own shutdown stops reading, so a body that is on its way would never arrive.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._service.drain(), _DRAIN_SECONDS)
        await runner.cleanup()
