"""Access control. With no token, only programs on this machine and the live page are served."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Protocol

from aiohttp import web

from worker.settings import Settings
from worker.web.refusals import Refusal


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class _Credentials(Protocol):
    """The places where a request may carry the token."""

    @property
    def headers(self) -> Mapping[str, str]: ...

    @property
    def query(self) -> Mapping[str, str]: ...


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._loopback = is_loopback(settings.web_host)
        self._token = settings.token and settings.token.get_secret_value().encode()

    def check(
        self, request: web.Request, *, private: bool, part: _Credentials | None = None
    ) -> None:
        """Raise a `Refusal` unless the request is allowed. Private routes handle posts.

        If the request is a batch, the token may be in the `part` that is being checked.
        """
        if self._has_token(request) or (part and self._has_token(part)):
            return
        # A site can point its own name at 127.0.0.1, and so become its own origin here.
        if self._loopback and not _addressed_to_loopback(request):
            raise Refusal(403, "on loopback, the Host header must be localhost or its address")
        if not private:
            return
        if self._token:
            raise Refusal(401, "give POSTSIEVE_TOKEN as a bearer token, or as the parameter key")
        if not self._loopback:
            raise Refusal(403, "this route is off: beyond loopback, it needs POSTSIEVE_TOKEN set")
        if _from_another_site(request):
            raise Refusal(403, "another site's page may not use this route")

    def lacks_token(self, request: web.Request) -> bool:
        """Say whether a token is set, and the request does not carry it."""
        return bool(self._token) and not self._has_token(request)

    def _has_token(self, request: _Credentials) -> bool:
        if not self._token:
            return False
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offers = (
            bearer.strip() if scheme.lower() == "bearer" else "",
            request.headers.get("x-goog-api-key", ""),
            request.query.get("key", ""),
        )
        return any(
            offer.isascii() and hmac.compare_digest(offer.encode(), self._token) for offer in offers
        )


def _addressed_to_loopback(request: web.Request) -> bool:
    host = request.headers.get("Host", "localhost").lower()  # No browser leaves it out.
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name)


def _from_another_site(request: web.Request) -> bool:
    """Judge by the headers that browsers send and pages cannot change. Programs send neither."""
    own = f"http://{request.headers.get('Host')}"
    site = request.headers.get("Sec-Fetch-Site", "none")
    return request.headers.get("Origin", own) != own or site not in ("same-origin", "none")
