"""Every `POSTSIEVE_*` setting, read from the environment and `.env`, and validated at start."""

import difflib
import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from worker.errors import SettingsError, first_problem

PREFIX = "POSTSIEVE_"
DEFAULT_WEB_PORT = 6066
Device = Literal["auto", "cpu", "cuda"]

_ADDRESS = re.compile(r"(?:kafka://)?(\[[0-9a-fA-F:]+\]|[\w.-]+)(?::(\d{1,5}))?")


def _check_topic(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9._-]{1,249}", name):
        raise ValueError("a topic's name has only letters, digits, '.', '_' and '-'")
    return name


def _check_redis_url(url: SecretStr) -> SecretStr:
    if not re.match(r"(rediss?|unix)://", url.get_secret_value()):
        raise ValueError("give redis://host:port, rediss://host:port or unix:///path")
    return url


def _check_host(host: str) -> str:
    return host if host == "localhost" else str(ip_address(host))


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", bare := token.get_secret_value().strip()):
        raise ValueError("a token has only ASCII letters, digits and punctuation")
    return SecretStr(bare)


Topic = Annotated[str, AfterValidator(_check_topic)]


class Settings(BaseSettings):
    """The settings of every command. docs/settings.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    broker: str = "localhost:9092"
    group: str = "postsieve"
    input: str = "posts"
    raw_topic: Topic = "posts.raw"
    labelled_topic: Topic = "posts.labelled"
    flagged_topic: Topic = "posts.flagged"
    review_topic: Topic = "posts.review"
    dead_topic: Topic = "posts.dead"
    decisions_topic: Topic = "posts.decisions"
    partitions: int = Field(6, ge=1)
    max_request_bytes: int | None = Field(None, ge=16_384)

    model: str = "default"
    policy: Path | None = None
    device: Device = "auto"
    threads: int = Field(1, ge=1, le=256)
    redis_url: Annotated[SecretStr, AfterValidator(_check_redis_url)] | None = None
    redis_ttl: int = Field(7 * 24 * 3600, ge=1)
    redis_timeout: float = Field(0.5, gt=0)
    laser_dir: Path | None = None
    data: Path | None = None

    batch_size: int = Field(1000, ge=1, le=100_000)
    batch_wait_ms: int = Field(5, ge=0, le=5000)
    session_timeout: float = Field(9, ge=6, le=300)
    stall_timeout: float = Field(120, ge=5)

    web_host: Annotated[str, AfterValidator(_check_host)] = "127.0.0.1"
    web_port: int | None = Field(None, ge=0, le=65535)
    token: Annotated[SecretStr, AfterValidator(_check_token)] | None = None
    log_format: Literal["text", "json"] = "text"

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    ssl_cafile: FilePath | None = None
    ssl_certfile: FilePath | None = None
    ssl_keyfile: FilePath | None = None
    ssl_key_password: SecretStr | None = None

    @classmethod
    def load(cls, **options: Any) -> Self:
        """Read the settings, or raise a `SettingsError` that names the variable to change.

        `options` are from the command line, and win unless they are None.
        """
        try:
            _refuse_misspellings()
            return cls(**{name: value for name, value in options.items() if value is not None})
        except UnicodeDecodeError:
            raise SettingsError(".env is not UTF-8 text: save it again as UTF-8") from None
        except ValidationError as invalid:
            key, problem, given = first_problem(invalid)
            if name := key.partition(".")[0]:
                # Credentials pasted into an address are not echoed.
                value = re.sub(r".*@|(?<=password=).*", "…", str(given))
                value = "…" if name == "token" else value
                problem = f"{PREFIX}{name.upper()}={value!r} {problem}"
            raise SettingsError(problem) from None

    @property
    def servers(self) -> list[str]:
        return self.broker.split(",")

    @property
    def topics(self) -> list[str]:
        """The standard topics, with the raw topic first."""
        return list(dict.fromkeys([*self._required_topics, self.review_topic]))

    @property
    def _required_topics(self) -> list[str]:
        """The topics that every worker uses. The review topic is checked by the policy."""
        outputs = self.labelled_topic, self.flagged_topic, self.dead_topic
        return [self.raw_topic, *outputs, self.decisions_topic]

    @property
    def replay_topic(self) -> str:
        """The topic in which `postsieve replay` keeps its progress."""
        return f"{self.dead_topic}.replayed"

    @property
    def uses_sasl(self) -> bool:
        return self.security_protocol.startswith("SASL")

    @property
    def uses_tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    @field_validator("broker")
    @classmethod
    def _spell_out_addresses(cls, broker: str) -> str:
        addresses = []
        for address in broker.split(","):
            match = _ADDRESS.fullmatch(address.strip())
            if not match or not 0 < int(match[2] or 9092) < 65536:
                raise ValueError("give host:port, or several with commas between them")
            addresses.append(f"{match[1]}:{match[2] or 9092}")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len(set(self._required_topics)) < len(self._required_topics):
            raise ValueError(f"two {PREFIX}*_TOPIC settings name one topic: give each its own")
        if self.uses_sasl and not (self.sasl_username and self.sasl_password):
            raise ValueError(f"SASL needs a login: set {PREFIX}SASL_USERNAME and _SASL_PASSWORD")
        if (self.sasl_username or self.sasl_password) and not self.uses_sasl:
            raise ValueError(f"the SASL login is unused: set {PREFIX}SECURITY_PROTOCOL=SASL_SSL")
        if (self.ssl_cafile or self.ssl_certfile) and not self.uses_tls:
            raise ValueError(
                f"the TLS files are unused: set {PREFIX}SECURITY_PROTOCOL to SSL or SASL_SSL"
            )
        return self


def _refuse_misspellings() -> None:
    """Raise `SettingsError` for a variable whose name is close to a setting's.

    Other unknown names are allowed, since Kubernetes sets `POSTSIEVE_PORT` and more for a Service.
    """
    known = [name.upper() for name in Settings.model_fields]
    for variable in [*os.environ, *dotenv_values(".env", encoding="utf-8-sig")]:
        name = variable.upper().removeprefix(PREFIX)
        if variable.upper().startswith(PREFIX) and name not in known:
            for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                raise SettingsError(f"{variable} is not a setting: did you mean {PREFIX}{meant}?")
