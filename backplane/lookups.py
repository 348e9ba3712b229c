"""`filter(pk__among=keys)`: like `__in`, for a list of any length.

`__in` sends a parameter for each value, which is slow for hundreds, and fails beyond 65,535 on PostgreSQL and 32,766
on SQLite. `__among` sends the whole list as one. Use it wherever the data decide how long the list is.
"""

from typing import Any

import orjson
from django.core.exceptions import EmptyResultSet
from django.db.models import CharField, Field, ForeignObject, IntegerField, Lookup, UUIDField

from backplane.bulk import array_type


class Among(Lookup):
    lookup_name = "among"

    def get_prep_lookup(self) -> list[Any]:
        if isinstance(self.rhs, str) or hasattr(self.rhs, "resolve_expression"):
            raise TypeError("__among takes a collection of values. For a subquery, use __in.")
        if not isinstance(self._field, CharField | IntegerField | UUIDField):
            # SQLite reads the list from JSON, in which other types would not keep their stored form.
            raise TypeError("__among compares text, whole numbers and UUIDs. For anything else, use __in.")
        return [value for value in self.rhs if value is not None]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::{array_type(self._field)})", (*params, self._stored_values(connection))

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, params = self.process_lhs(compiler, connection)
        as_json = orjson.dumps(self._stored_values(connection)).decode()
        return f"{column} IN (SELECT value FROM json_each(%s))", (*params, as_json)

    @property
    def _field(self) -> Any:
        """For a foreign key, the field that it points to."""
        field = self.lhs.output_field
        while field.is_relation:
            field = field.target_field
        return field

    def _stored_values(self, connection: Any) -> list[Any]:
        if not self.rhs:
            raise EmptyResultSet
        field = self._field
        if isinstance(field, CharField) and set(map(type, self.rhs)) == {str}:
            # Converting text changes nothing, and takes longer than the query.
            return list(self.rhs)
        return [field.get_db_prep_value(value, connection) for value in self.rhs]


def register() -> None:
    Field.register_lookup(Among)
    # A foreign key does not inherit the lookups of `Field`.
    ForeignObject.register_lookup(Among)
