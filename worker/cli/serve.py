"""The `serve` command, which answers HTTP with no broker."""

import logging
import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from worker.cli.files import model_option, policy_option
from worker.errors import SettingsError
from worker.logs import JsonFormatter
from worker.memory import freeze_gc
from worker.settings import DEFAULT_WEB_PORT, Settings


@click.command()
@click.option("--host", help="The address to listen on [POSTSIEVE_WEB_HOST].")
@click.option("--port", type=int, help="0 is any free port [POSTSIEVE_WEB_PORT].")
@model_option
@policy_option
def serve(host: str | None, port: int | None, model: str | None, policy: Path | None) -> None:
    """Serve HTTP and the live page with no broker, until Ctrl-C."""
    from worker.reloading import Reloader
    from worker.web.guard import is_loopback
    from worker.web.server import Server, listen
    from worker.web.service import Service

    settings = Settings.load(web_host=host, web_port=port, model=model, policy=policy)
    if settings.web_port is None:  # With no stream to keep going, a taken port is an error.
        settings = settings.model_copy(update={"web_port": DEFAULT_WEB_PORT})
    if not (settings.token or is_loopback(settings.web_host)):
        raise SettingsError(f"to serve on {settings.web_host}, set POSTSIEVE_TOKEN")
    if settings.log_format == "json":
        logging.getLogger("worker").handlers[0].setFormatter(JsonFormatter())
    service = Service(settings)
    server = Server(service, listen(settings))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        reloader = Reloader(settings)
        freeze_gc()
        service.score_with(reloader.classifier)
        service.reload_problem = lambda: reloader.problem
        reloader.watch(service.score_with)
        server.announce()
        threading.Event().wait()
    for number in signal.SIGINT, signal.SIGTERM:  # A second one does not wait for a stuck model.
        signal.signal(number, signal.SIG_DFL)
    server.stop()
