"""Only for reruns' first migration, which names this module and cannot be edited. Other code imports from `uuid`."""

from uuid import uuid7

__all__ = ["uuid7"]
