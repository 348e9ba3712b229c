from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from kernelindex_kit.policy.notices import Notice, NoticeKind


class NoticesField(models.JSONField):
    """A list of `Notice`s."""

    def __init__(self, **options: Any) -> None:
        options.update(default=list, encoder=DjangoJSONEncoder)
        super().__init__(**options)

    def get_prep_value(self, value: Any) -> Any:
        return [asdict(notice) for notice in value]

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> list[Notice]:
        # Most runs have none, and a row of an outer join may have no run.
        if value in (None, "[]"):
            return []
        return [_notice(**stored) for stored in super().from_db_value(value, expression, connection)]


def _notice(*, kind: str, label: str, detail: str, instead: str | None) -> Notice:
    return Notice(NoticeKind(kind), label, detail, UUID(instead) if instead else None)
