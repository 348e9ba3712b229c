"""Celery's two brokers, changed so that no message can end a worker.

A message that cannot be read is dropped. It was only a wake-up call, which a sweep repeats.
"""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import redis, virtual
from kombu.utils.json import dumps, loads
from redis import exceptions

log = logging.getLogger(__name__)

# These are no fault of a message, and are Celery's to answer.
_BROKER_FAULTS = (OSError, exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ResponseError)


class _ForgivingChannel(virtual.Channel):
    @contextmanager
    def dropping_unreadable(self) -> Iterator[None]:
        try:
            yield
        except (Empty, *_BROKER_FAULTS):
            raise
        except Exception as error:
            log.warning("Dropped a message that could not be read: %.200r", error)

    def basic_consume(self, queue: str, no_ack: bool, callback: Any, consumer_tag: str | None, **options: Any) -> str:
        def receive(message: Any) -> None:
            try:
                callback(message)
            except Exception:
                # Otherwise it would hold one of the worker's few places for good.
                self.basic_ack(message.delivery_tag)
                raise

        return super().basic_consume(queue, no_ack, receive, consumer_tag, **options)


class _FolderChannel(_ForgivingChannel):
    """A file for each message. Kombu's own transport shows a file to readers before it has written it."""

    @property
    def folder(self) -> Path:
        client: Any = self.connection.client
        return Path(client.transport_options["folder"])

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{time.time_ns()}_{uuid.uuid4()}"
        try:
            draft.write_text(dumps(message))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for file in self._waiting(queue):
            # Of several workers, the one that deletes the file has the message.
            with suppress(OSError):
                content = file.read_bytes()
                file.unlink()
                return loads(content)
        raise Empty

    def _get_and_deliver(self, queue: str, callback: Callable[..., None]) -> None:
        with self.dropping_unreadable():
            super()._get_and_deliver(queue, callback)

    def _size(self, queue: str) -> int:
        return len(self._waiting(queue))

    def _purge(self, queue: str) -> int:
        files = self._waiting(queue)
        for file in files:
            file.unlink(missing_ok=True)
        return len(files)

    def _waiting(self, queue: str) -> list[Path]:
        return sorted(self.folder.glob(f"*.{queue}.msg"))


class _RedisChannel(_ForgivingChannel, redis.Channel):
    def _brpop_read(self, **options: Any) -> Any:
        with self.dropping_unreadable():
            return super()._brpop_read(**options)  # type: ignore[misc]


class Folder(virtual.Transport):
    Channel = _FolderChannel
    driver_type = driver_name = "filesystem"
    polling_interval = 0.1


class Redis(redis.Transport):
    Channel = _RedisChannel
