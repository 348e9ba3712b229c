"""A Table gives each field the value of its own column."""

from dataclasses import dataclass, make_dataclass
from itertools import permutations
from typing import Annotated
from uuid import UUID

import pytest
from pydantic import Field, TypeAdapter

from catalog.reads.tables import ApiRow, Column, Nested, Table
from runs.models import Group, Run
from tests.records import make_run

pytestmark = pytest.mark.django_db


@dataclass
class Kernel:
    title: str
    project_name: Annotated[str, Column("project__name")]


@dataclass
class Timing:
    low: float | None
    value: float


RUN_FIELDS = [
    ("kernel", Annotated[Kernel, Nested("implementation")]),
    ("status", str),
    ("timing", Annotated[Timing, Nested()]),
    ("gpu_name", Annotated[str, Column("group__gpu__name")]),
]


def test_a_nested_field_can_be_declared_first_or_anywhere_else():
    make_run("tiled", 5000, author="Ada")
    expected = {
        "kernel": Kernel(title="tiled", project_name="Ada"),
        "status": "passed",
        "timing": Timing(low=None, value=5000),
        "gpu_name": "NVIDIA B200",
    }
    for declared in permutations(RUN_FIELDS):
        table = Table(make_dataclass("Row", declared), Run.objects.order_by("pk"))
        assert vars(table.first()) == expected


def test_an_optional_nested_field_is_none_only_when_its_relation_is_empty():
    @dataclass
    class Row:
        best: Annotated[Timing | None, Nested("best")]
        size: int

    ranked = make_run("ranked", 5000)
    failed = make_run("failed", size=8, status="timeout")
    table = Table(Row, Group.objects.order_by("key"))
    assert table.first(key=ranked.group_id) == Row(Timing(low=None, value=5000), size=1)
    assert table.first(key=failed.group_id) == Row(None, size=0)


def test_a_field_can_be_kept_out_of_the_api():
    @dataclass
    class Row(ApiRow):
        language: Annotated[str, Column("implementation__language"), Field(exclude=True)]
        run_id: Annotated[UUID, Column("id")]

    run = make_run()
    row = Table(Row, Run.objects.order_by("pk")).first()
    assert row.language == "python"
    assert TypeAdapter(Row).dump_python(row, by_alias=True) == {"runId": run.pk}
