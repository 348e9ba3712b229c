"""Deriving again what the catalog stores beside its records. Each step can be repeated, or broken off anywhere."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db import models
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce

from backplane.batching import key_batches
from backplane.bulk import insert, update
from kernelindex_kit.policy.hardware import CARDS, card_of
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry
from runs.models import (
    Environment,
    Gpu,
    Group,
    Implementation,
    Operation,
    Project,
    Protocol,
    Run,
    Standing,
    Tally,
    Workload,
)
from runs.publishing import rows
from runs.publishing.implementations import implementation_rows
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import refresh_groups

RECORDS_AT_ONCE = 500
GROUPS_AT_ONCE = 100
# These are never derived again: the manifest, what is in addresses, and what came beside the manifest.
_KEPT_COLUMNS = {"text", "slug", "tags", "project_id"}

# Each stored record, with the row that the rules give it now.
type Derived = Iterator[tuple[models.Model, rows.Row]]


def rederive_titles() -> None:
    """Titles, summaries and the other columns that are read from a manifest."""
    _rederive_columns(Operation, _operation_rows)
    _rederive_columns(Workload, _workload_rows)
    _rederive_columns(Implementation, _implementation_rows)
    _rederive_columns(Protocol, _plain_rows)
    _rederive_columns(Environment, _plain_rows)


def rederive_cards() -> None:
    """Put each group under the card that its environment names. A card that it leaves is still there."""
    with catalog_lock():
        update(Gpu, map(rows.card_row, CARDS))
    for keys in key_batches(Group.objects.all(), RECORDS_AT_ONCE):
        with catalog_lock():
            _move_to_their_cards(Group.objects.filter(pk__among=keys))


def _move_to_their_cards(groups: models.QuerySet[Group]) -> None:
    stored = list(groups.values_list("key", "gpu", "environment"))
    environments = Environment.objects.filter(pk__among={environment for _, _, environment in stored})
    cards = {environment.pk: card_of(environment.manifest.spec["hardware"]) for environment in environments}
    moved = {key: cards[environment] for key, gpu, environment in stored if cards[environment].slug != gpu}
    for card in set(moved.values()):
        Gpu.objects.get_or_create(pk=card.slug, defaults=rows.card_row(card))
    update(Group, [{"key": key, "gpu_id": card.slug} for key, card in moved.items()])


def rederive_standings() -> None:
    for keys in key_batches(Group.objects.all(), GROUPS_AT_ONCE):
        with catalog_lock():
            refresh_groups(keys)


def recount_runs() -> None:
    """A publication only adds to the counts, so one that is wrong would stay wrong."""
    _recount(Operation, path_from_run="group__operation")
    _recount(Project, path_from_run="implementation__project")
    with catalog_lock():
        counted = Standing.objects.values_list("run__source", "group__gpu", "evidence").annotate(Count("pk"))
        tallies = [
            {"source_id": source, "gpu_id": gpu, "evidence": evidence, "runs": runs}
            for source, gpu, evidence, runs in counted
        ]
        Tally.objects.all().delete()
        insert(Tally, tallies)


def _recount(model: type[Operation | Project], *, path_from_run: str) -> None:
    its_runs = Run.objects.filter(**{path_from_run: OuterRef("pk")})
    count = its_runs.values(path_from_run).annotate(runs=Count("*")).values("runs")
    for keys in key_batches(model.objects.all(), GROUPS_AT_ONCE):
        with catalog_lock():
            model.objects.filter(pk__among=keys).update(run_count=Coalesce(Subquery(count), 0))


def drop_unused_cards() -> None:
    """Call it once nothing else refers to a card that has lost its groups."""
    with catalog_lock():
        Gpu.objects.filter(groups=None).delete()


def _rederive_columns(model: type[models.Model], derive: Callable[[models.QuerySet[Any]], Derived]) -> None:
    table = model._default_manager.all()
    columns = {field.attname for field in model._meta.concrete_fields} - _KEPT_COLUMNS
    for keys in key_batches(table, RECORDS_AT_ONCE):
        with catalog_lock():
            changed = []
            for record, row in derive(table.filter(pk__among=keys)):
                derived = {column: value for column, value in row.items() if column in columns}
                if any(getattr(record, column) != value for column, value in derived.items()):
                    changed.append(derived)
            update(model, changed)


def _plain_rows(records: models.QuerySet[Protocol | Environment]) -> Derived:
    for record in records:
        yield record, rows.manifest_row(record.manifest)


def _operation_rows(operations: models.QuerySet[Operation]) -> Derived:
    for operation in operations:
        yield operation, rows.operation_row(OperationEntry(operation.manifest))


def _workload_rows(workloads: models.QuerySet[Workload]) -> Derived:
    for workload in workloads.prefetch_related("operation"):
        yield workload, rows.workload_row(workload.manifest, workload.operation.manifest.spec)


def _implementation_rows(implementations: models.QuerySet[Implementation]) -> Derived:
    entries = [ImplementationEntry(each.manifest, each.project_id, license=each.license) for each in implementations]
    return zip(implementations, implementation_rows(entries), strict=True)
