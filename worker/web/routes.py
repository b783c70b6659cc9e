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
from worker.web.admission import Answer
from worker.web.classify import read_posts
from worker.web.guard import Guard
from worker.web.perspective.analysis import analyze
from worker.web.perspective.batch import answer_calls, read_calls
from worker.web.perspective.discovery import ANALYZE, BATCH, SUGGEST_SCORE, discovery_document
from worker.web.perspective.suggestions import suggest_score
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
                web.post(ANALYZE, self._perspective),
                web.post(SUGGEST_SCORE, self._perspective),
                web.post(BATCH, self._batch),
                web.get("/live", self._live),
                web.post("/try", self._try),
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
            private = resource is not None and route not in self._public
            # A batch may carry its token in its parts, which `_batch` checks.
            if not (route == BATCH and self._guard.lacks_token(request)):
                self._guard.check(request, private=private)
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

    async def _try(self, request: web.Request) -> web.Response:
        """Score the page's trial, which is neither counted nor shown to anyone else."""
        batcher = self._service.batcher()

        async def answer(body: bytes) -> web.Response:
            return json_response({"verdicts": await batcher.classify([], parts=read_posts(body))})

        return await self._admission.serve(request, answer)

    async def _perspective(self, request: web.Request) -> web.Response:
        return await self._admission.serve(request, self._perspective_methods()[request.path])

    async def _batch(self, request: web.Request) -> web.Response:
        methods = self._perspective_methods()

        async def answer(body: bytes) -> web.Response:
            calls = []
            for call in read_calls(request.headers.get("Content-Type", ""), body):
                self._guard.check(request, private=True, part=call)
                calls.append(call)
            return await answer_calls(calls, methods)

        trusted = not self._guard.lacks_token(request)
        return await self._admission.serve(request, answer, trusted=trusted)

    def _perspective_methods(self) -> dict[str, Answer]:
        """Return the methods by their paths, or raise a `Refusal` if none can be called now."""
        batcher = self._service.batcher()

        async def score(body: bytes) -> web.Response:
            return json_response(await analyze(body, batcher))

        async def suggest(body: bytes) -> web.Response:
            keeps_text = batcher.classifier.policy.rules.verdicts.text
            return json_response(await suggest_score(body, self._service, keeps_text=keeps_text))

        return {ANALYZE: score, SUGGEST_SCORE: suggest}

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
    return json_response(discovery_document(f"http{'s' * secure}://{host}/"))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
