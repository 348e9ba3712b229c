"""The arguments of a prepared query: what stands in for them, and how their values reach the database."""

from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn
from uuid import UUID

from django.db.models import Expression


class CannotPrepare(TypeError):
    """The prepared query could give other rows than the ordinary one. Build an ordinary queryset instead."""


class Slot(Expression):
    """The place of an argument in the SQL. It is its own parameter, until a call puts a value there."""

    def __init__(self, index: int, *, hidden: bool) -> None:
        super().__init__()
        self.index = index
        self.hidden = hidden

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return ("(SELECT %s)" if self.hidden else "%s"), (self,)


class Placeholder:
    """What a builder gets for an argument. A filter turns it into a `Slot`, and any other use of it is refused."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot

    def resolve_expression(self, *args: Any, **kwargs: Any) -> Slot:
        return self._slot

    def _refuse(self, *_: object) -> NoReturn:
        raise CannotPrepare("its builder tests or changes an argument, whose value it cannot know")

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __str__ = __repr__ = __format__ = _refuse


def sample_of(kind: type, index: int) -> object:
    """A value with which to build the ordinary query. Each position has its own, so that a swap shows."""
    sample_id = UUID(int=0xABCDEF0000 + index)
    if issubclass(kind, bool):
        return True
    if issubclass(kind, str):
        # A UUID column converts this, and both letter cases show any change of case.
        return str(sample_id).replace("a", "A")
    if issubclass(kind, int):
        return 10_000 + index
    if issubclass(kind, float):
        return 10_000.5 + index
    if issubclass(kind, UUID):
        return sample_id
    if issubclass(kind, datetime):
        return datetime(2001, 2, 3, tzinfo=UTC) + timedelta(seconds=index)
    if kind is type(None):
        raise CannotPrepare("None would match nothing, where an ordinary filter matches NULL")
    if issubclass(kind, list | tuple | set | frozenset):
        raise CannotPrepare("a list changes the SQL with its length, so use `rows_among`")
    raise CannotPrepare(f"it takes text, numbers, booleans, times and UUIDs, and not {kind.__name__}")


def as_stored(value: object, connection: Any) -> object:
    if isinstance(value, UUID) and not connection.features.has_native_uuid_field:
        return value.hex
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise CannotPrepare("A prepared query takes no time without a time zone.")
        return connection.ops.adapt_datetimefield_value(value)
    return value
