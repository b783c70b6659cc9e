"""Connect Kafka clients, and explain their failures in terms of postsieve's settings."""

import logging
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.net.connection import KafkaConnection
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from worker.errors import BrokerError, SettingsError
from worker.settings import Settings

Client = TypeVar("Client")

_BOOTSTRAP_MS = 8000
_LOGIN_REFUSED = errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError
# The embedded broker garbles the negotiation of any later version.
_EMBEDDED_BROKER_VERSION = 2, 3


def connection_options(settings: Settings) -> dict[str, Any]:
    """Return the keyword arguments that kafka-python's and aiokafka's clients all take."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.servers,
        "client_id": "postsieve",
        "security_protocol": settings.security_protocol,
        # Azure Event Hubs may take 20 s to answer, and silently drops a connection idle for 240 s.
        "request_timeout_ms": 30_000,
        "connections_max_idle_ms": 180_000,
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
    """Connect a kafka-python client for the length of a block, and explain its errors."""
    client: Any = connect(client_type, settings, **options)
    with explaining_errors(settings), closing(client):
        yield client


@contextmanager
def explaining_errors(settings: Settings) -> Iterator[None]:
    """Turn kafka-python's errors into `BrokerError`."""
    try:
        yield
    except errors.KafkaError as error:
        raise BrokerError(
            f"Kafka at {settings.broker} failed ({error}): check its log and this user's ACLs"
        ) from None


def connect(client_type: type[Client], settings: Settings, **options: Any) -> Client:
    """Return a connected kafka-python client, or raise a `BrokerError` that names the cause."""
    # The library's own lines repeat the error at length, and at DEBUG they hold the password.
    logging.getLogger("kafka").propagate = False
    attempt = _Attempt()
    own = {
        "kafka_client": attempt.net_client,
        "bootstrap_timeout_ms": _BOOTSTRAP_MS,
        "reconnect_backoff_max_ms": 1000,
    }
    try:
        client = _on_thread(partial(client_type, **connection_options(settings) | own | options))
    except errors.KafkaError as error:
        attempt.close()
        if isinstance(error, errors.KafkaProtocolError) and "api_version" not in options:
            return connect(client_type, settings, api_version=_EMBEDDED_BROKER_VERSION, **options)
        raise BrokerError(attempt.explain(settings)) from None
    return client


class _Attempt:
    """One client's attempt to connect, and the reason why it failed.

    kafka-python itself retries whatever the failure, and then raises a time-out with no cause.
    """

    def __init__(self) -> None:
        self.cause: Exception | None = None
        self._hung_up_at_login = False

    def net_client(self, **config: Any) -> KafkaNetClient:
        """Build the client's network layer. This is kafka-python's `kafka_client` hook."""
        selector = NetworkSelector(**config)
        self._net_client = KafkaNetClient(selector, _Manager(self, selector, **config))
        return self._net_client

    def close(self) -> None:
        self._net_client.close()

    def note_failure(self, connection: KafkaConnection, error: Exception) -> None:
        # The first failure is kept, since the last is often only the deadline cutting a retry off.
        if self.cause is None or isinstance(error, _LOGIN_REFUSED):
            self.cause = error
            # The login is the only step after the versions have been negotiated.
            self._hung_up_at_login = connection.sasl_enabled and bool(connection.broker_version)

    def explain(self, settings: Settings) -> str:
        kafka = f"Kafka at {settings.broker}"
        login = (
            "check POSTSIEVE_SASL_USERNAME, _SASL_PASSWORD, _SASL_MECHANISM and _SECURITY_PROTOCOL"
        )
        if isinstance(self.cause, _LOGIN_REFUSED):
            return f"{kafka} refused the login ({type(self.cause).__name__}): {login}"
        if self._hung_up_at_login:
            return f"{kafka} hung up, so it likely refused the login: {login}"
        if settings.security_protocol == "PLAINTEXT":
            fix = (
                "set POSTSIEVE_BROKER (and POSTSIEVE_SECURITY_PROTOCOL), "
                "or start one: postsieve dev"
            )
        else:
            fix = "check POSTSIEVE_BROKER, POSTSIEVE_SECURITY_PROTOCOL and POSTSIEVE_SSL_CAFILE"
        return f"cannot reach {kafka} ({self.cause or 'no answer'}): {fix}"


class _Manager(KafkaConnectionManager):  # type: ignore[misc]
    """Tells an `_Attempt` of each failed connection, and gives up where retrying cannot help."""

    def __init__(self, attempt: _Attempt, *args: Any, **config: Any) -> None:
        self._attempt = attempt
        super().__init__(*args, **config)

    def get_connection(self, *args: Any, **options: Any) -> KafkaConnection:
        if self.bootstrapped:
            return super().get_connection(*args, **options)
        if isinstance(cause := self._attempt.cause, (*_LOGIN_REFUSED, errors.KafkaProtocolError)):
            raise cause
        connection = super().get_connection(*args, **options)
        for future in connection.init_future, connection.close_future:
            future.add_errback(self._attempt.note_failure, connection)
        return connection


def _on_thread(make_client: Callable[[], Client]) -> Client:
    """Connect on another thread. On this one, kafka-python would swallow Ctrl-C and then hang."""
    client: Future[Client] = Future()

    def run() -> None:
        try:
            client.set_result(make_client())
        except Exception as error:
            client.set_exception(error)

    Thread(target=run, daemon=True).start()
    return client.result()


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
