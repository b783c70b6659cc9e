"""Log lines as JSON, and failures described without their message."""

import json
import logging
import traceback
from datetime import UTC, datetime


class JsonFormatter(logging.Formatter):
    """One object a line, in ASCII."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = error_location(record.exc_info[1])
        return json.dumps(line)


def error_location(error: BaseException) -> str:
    """Return an error's type and traceback, without its message, which may quote a post."""
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
