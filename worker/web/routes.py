"""Every route, and what is done for each request: the guard, errors, metrics and headers."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from worker import metrics
from worker.logs import error_location
from worker.web import perspective
from worker.web.classify import read_posts
from worker.web.guard import Guard
from worker.web.refusals import Refusal, json_response
from worker.web.service import Service

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "postsieve",
    "X-Content-Type-Options": "nosniff",
}


class Routes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._guard = Guard(service.settings)
        self._admission = service.admission
        # These show no post and score none. Any other route is private.
        self._public: dict[str, Handler] = {
            "/healthz": _probe(service.why_unhealthy),
            "/readyz": _probe(service.why_not_ready),
            "/metrics": self._metrics,
            "/$discovery/rest": _discovery,
            **{
                "/" if file.suffix == ".html" else f"/static/{file.name}": _file(file)
                for file in _STATIC.iterdir()
                if file.suffix in _TYPES
            },
        }

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._around])
        app.add_routes(
            [
                web.post("/v1/classify", self._classify),
                web.post("/v1alpha1/comments:analyze", self._analyze),
                web.get("/live", self._live),
                *(web.get(path, handler) for path, handler in self._public.items()),
            ]
        )
        app.on_response_prepare.append(_add_headers)
        return app

    @web.middleware
    async def _around(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        started, resource = time.monotonic(), request.match_info.route.resource
        route = resource.canonical if resource else "other"
        try:
            self._guard.check(request, private=resource is not None and route not in self._public)
            response = await handler(request)
        except Refusal as refusal:
            response = refusal.response()
        except web.HTTPMethodNotAllowed as error:
            response = Refusal(405, f"this route takes {error.headers['Allow']}").response()
            response.headers["Allow"] = error.headers["Allow"]
        except web.HTTPNotFound:
            response = Refusal(404, "no such route: to score, POST to /v1/classify").response()
        except Exception as error:
            log.error("cannot answer %s: %s", route, error_location(error))
            response = Refusal(500, "a bug in postsieve: see the server's log").response()
        metrics.REQUESTS.labels(route, response.status).inc()
        if request.method == "POST" and response.status == 200:
            metrics.LATENCY.labels(route).observe(time.monotonic() - started)
        return response

    async def _classify(self, request: web.Request) -> web.Response:
        batcher = self._service.batcher()

        async def answer(body: bytes) -> web.Response:
            verdicts = await batcher.classify(read_posts(body))
            self._service.activity.note([verdict for verdict in verdicts if verdict.flagged])
            return json_response({"verdicts": verdicts})

        return await self._admission.serve(request, answer)

    async def _analyze(self, request: web.Request) -> web.Response:
        batcher = self._service.batcher()

        async def answer(body: bytes) -> web.Response:
            return json_response(await perspective.analyze(body, batcher))

        return await self._admission.serve(request, answer)

    async def _live(self, _: web.Request) -> web.Response:
        return json_response(self._service.snapshot())

    async def _metrics(self, _: web.Request) -> web.Response:
        metrics.STALLED.set(self._service.stalled_for())
        body = generate_latest(metrics.REGISTRY)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


def _probe(problem: Callable[[], str | None]) -> Handler:
    async def probe(_: web.Request) -> web.Response:
        if why := problem():
            raise Refusal(503, why)
        return web.Response(text="ok\n")

    return probe


def _file(path: Path) -> Handler:
    content = path.read_bytes()

    async def file(_: web.Request) -> web.Response:
        return web.Response(body=content, content_type=_TYPES[path.suffix], charset="utf-8")

    return file


async def _discovery(request: web.Request) -> web.Response:
    # Behind a proxy that ends TLS, the client must not be told to send its key in the clear.
    secure = request.headers.get("X-Forwarded-Proto", "").startswith("https")
    host = request.headers.get("X-Forwarded-Host", request.host).partition(",")[0]
    return json_response(perspective.discovery_document(f"http{'s' * secure}://{host}/"))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
