"""How every client connects, and what its failures mean to a user."""

import logging
import re
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from kafka import errors

from worker.errors import BrokerError, SettingsError
from worker.settings import Settings

Client = TypeVar("Client")

# A short first try finds out quickly what waiting will not cure.
_BOOTSTRAP_SECONDS = (0.4, 8)
_LOGIN_REFUSED = errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError


def connection_options(settings: Settings) -> dict[str, Any]:
    """Keyword arguments that kafka-python and aiokafka both take."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.servers,
        "client_id": "postsieve",
        "security_protocol": settings.security_protocol,
    }
    if settings.uses_tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.sasl_password:
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.sasl_username
        options["sasl_plain_password"] = settings.sasl_password.get_secret_value()
    return options


@contextmanager
def connected(client_type: type[Client], settings: Settings, **options: Any) -> Iterator[Client]:
    """A kafka-python client, whose failures become `BrokerError` and are logged no other way."""
    client: Any = _bootstrap(client_type, settings, options | connection_options(settings))
    try:
        with closing(client):
            yield client
    except errors.KafkaError as error:
        raise BrokerError(
            f"Kafka at {settings.broker} failed ({error}): check its log and this user's ACLs"
        ) from None


def _bootstrap(client_type: type[Client], settings: Settings, options: dict[str, Any]) -> Client:
    failure, log = _Failure(), logging.getLogger("kafka")
    log.setLevel(logging.WARNING)
    log.handlers, log.propagate = [failure], False
    for seconds in _BOOTSTRAP_SECONDS:
        with suppress(errors.KafkaError):
            limit = {"bootstrap_timeout_ms": int(seconds * 1000)}
            return _aside(partial(client_type, **options | limit))
        if isinstance(failure.cause, _LOGIN_REFUSED):
            raise BrokerError(
                f"Kafka at {settings.broker} refused the login ({type(failure.cause).__name__}): "
                "check POSTSIEVE_SASL_USERNAME, _SASL_PASSWORD and _SASL_MECHANISM"
            )
        if isinstance(failure.cause, errors.KafkaProtocolError):
            # The embedded broker garbles the negotiation of any later version.
            options["api_version"] = (2, 3)
    if settings.uses_sasl and "disconnect" in str(failure.cause):
        # Over TLS, kafka-python may notice the hang-up before the refusal that came with it.
        raise BrokerError(
            f"Kafka at {settings.broker} hung up, so it likely refused the login: check "
            "POSTSIEVE_SASL_USERNAME, _SASL_PASSWORD, _SASL_MECHANISM and _SECURITY_PROTOCOL"
        )
    if settings.security_protocol == "PLAINTEXT":
        fix = "set POSTSIEVE_BROKER (and POSTSIEVE_SECURITY_PROTOCOL), or start one: postsieve dev"
    else:
        fix = "check POSTSIEVE_BROKER, POSTSIEVE_SECURITY_PROTOCOL and POSTSIEVE_SSL_CAFILE"
    cause = failure.cause or "no answer"
    raise BrokerError(f"cannot reach Kafka at {settings.broker} ({cause}): {fix}")


def _aside(connect: Callable[[], Client]) -> Client:
    """Connect on another thread: on this one, kafka-python would swallow Ctrl-C and then hang."""
    client: Future[Client] = Future()

    def run() -> None:
        try:
            client.set_result(connect())
        except Exception as error:
            client.set_exception(error)

    Thread(target=run, daemon=True).start()
    return client.result()


class _Failure(logging.Handler):
    """kafka-python raises a bare time-out when it cannot connect, and only logs the causes."""

    cause: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        logged = [
            each for each in (*(record.args or ()), self.cause) if isinstance(each, Exception)
        ]
        self.cause = max(logged, key=_how_telling, default=None)


def _how_telling(error: Exception) -> tuple[bool, bool, bool]:
    """A closed socket, and still more a time-out, may be only the wake of the real cause."""
    return (
        isinstance(error, (*_LOGIN_REFUSED, errors.KafkaProtocolError)),
        not re.search("time(d )?out", str(error), re.IGNORECASE),
        "disconnect" not in str(error),
    )


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
        if settings.ssl_certfile:
            secret = settings.ssl_key_password
            # An empty password fails at once, where none would make OpenSSL prompt for it.
            password = secret.get_secret_value() if secret else ""
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, password)
    except OSError as error:
        raise SettingsError(
            f"cannot load the TLS files ({error}): POSTSIEVE_SSL_CAFILE, _CERTFILE and _KEYFILE "
            "must be PEM, and an encrypted key needs POSTSIEVE_SSL_KEY_PASSWORD"
        ) from None
    return context
