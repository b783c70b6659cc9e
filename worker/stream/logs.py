"""Adjust Faust's logging, so that our own lines show and the Kafka client's are safe and few."""

import logging

from worker.logs import JsonFormatter

_QUIET_SECONDS = 5


def tune_logging(*, as_json: bool) -> None:
    """Set the levels and the format. Call it after Faust has set up its own handler."""
    root, handler = logging.root, logging.root.handlers[0]
    if root.level == logging.WARNING:  # Faust's default, which keeps its chatter out.
        logging.getLogger("worker").setLevel(logging.INFO)
        handler.setLevel(logging.INFO)
    # At DEBUG, aiokafka logs whole requests: posts and passwords.
    logging.getLogger("aiokafka").setLevel(max(root.level, logging.INFO))
    handler.addFilter(_RateLimit())
    if as_json:
        handler.setFormatter(JsonFormatter())
        logging.captureWarnings(True)


class _RateLimit(logging.Filter):
    """Drops repeats of aiokafka's lines, which come hundreds of times a second in an outage."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        origin = record.pathname, record.lineno
        if record.created - self._last.get(origin, 0) < _QUIET_SECONDS:
            return False
        self._last[origin] = record.created
        return True
