"""Log lines: plain, or one JSON object each with the id of the request that caused it. Neither holds a link's key."""

import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str] = ContextVar("request_id", default="")

# Whoever has the rest of such an address can act for someone. Django's own messages name addresses too.
_KEYED_ADDRESS = re.compile(r"(/(?:unsubscribe|unfollow|confirm-email|reset/key)/+|kij_)[^\s\"'\\)]+", re.IGNORECASE)


def _without_keys(line: str) -> str:
    return _KEYED_ADDRESS.sub(r"\1<key>", line)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_keys(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": self.formatException(record.exc_info) if record.exc_info else "",
            **getattr(record, "fields", {}),
        }
        filled = {name: value for name, value in entry.items() if value != ""}
        return _without_keys(orjson.dumps(filled).decode())
