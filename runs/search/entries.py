"""What the index should hold about an operation, read from the catalog. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet

from kernelindex_kit.records.kinds.operation import OperationSpec
from runs.models import Alias, Gpu, Group, Operation, Run, Workload
from runs.search import terms
from runs.search.outlines import GroupOutline, OperationOutline, Sizes
from runs.search.terms import Pair
from runs.search.vocabulary import TOOLKITS, dtypes_in, gpu_terms


class IndexEntry(NamedTuple):
    operation: Operation
    outline: OperationOutline
    pairs: set[Pair]
    # The names whose words a typo can be corrected to.
    names: set[str]


def entries_of(operations: dict[str, Operation], runs: QuerySet[Run]) -> Iterator[IndexEntry]:
    """Sources, authors, licences, languages and implementations are read only from `runs`."""
    aliases = defaultdict(list)
    for digest, name in Alias.objects.filter(operation__among=operations).values_list("operation", "name"):
        aliases[digest].append(name)
    groups = _group_outlines(operations)
    origins = _origins(runs)
    gpus = {gpu.slug: gpu_terms(gpu.name, gpu.vendor, gpu.architecture) for gpu in Gpu.objects.all()}
    for digest, operation in operations.items():
        outline = OperationOutline(_constants(operation.manifest.spec), groups[digest])
        pairs = terms.word_pairs(operation, aliases[digest]) | terms.size_pairs(outline)
        pairs.update(terms.merit_pairs(operation))
        pairs.update(terms.dtype_pairs(_dtypes(operation), outline))
        for gpu in {group.gpu for group in outline.groups}:
            pairs.update(terms.facet_pairs("gpu", gpu, gpus[gpu]))
        names = {operation.title, operation.family, *terms.models_of(operation)}
        for kind, value, name in origins[digest]:
            pairs.update(terms.origin_pairs(kind, value, name))
            if kind != "implementation":
                names.add(name or value)
        yield IndexEntry(operation, outline, pairs, names)


def _constants(spec: OperationSpec) -> Sizes:
    return {name: [axis["value"]] for name, axis in spec["axes"].items() if axis.get("value", -1) >= 0}


def _dtypes(operation: Operation) -> frozenset[str]:
    """Quantised operations often take bf16 or packed bytes, and state their dtype only in their name."""
    return dtypes_in(operation.title)


def _group_outlines(operations: dict[str, Operation]) -> dict[str, list[GroupOutline]]:
    groups = Group.objects.filter(operation__among=operations)
    workloads = Workload.objects.filter(pk__among=set(groups.values_list("workload", flat=True)))
    sizes, extents, suites = {}, {}, set()
    for digest, text in workloads.values_list("digest", "text").iterator():
        workload = orjson.loads(text)["spec"]
        sizes[digest] = _sizes(workload)
        extents[digest] = sum(max(values) for values in sizes[digest].values())
        if "cases" in workload:
            suites.add(digest)

    rows = groups.values_list("operation", "key", "gpu", "workload", "workload__dtypes", "size", named=True)
    outlines = defaultdict(list)
    # Among groups with as many ranked entries, the largest workload says most about a kernel.
    for row in sorted(rows, key=lambda row: (-row.size, -extents[row.workload], row.key)):
        dtypes = dtypes_in(row.workload__dtypes) | _dtypes(operations[row.operation])
        outline = GroupOutline(
            key=row.key, gpu=row.gpu, dtypes=sorted(dtypes), sizes=sizes[row.workload], suite=row.workload in suites
        )
        outlines[row.operation].append(outline)
    return outlines


def _sizes(workload: dict[str, Any]) -> Sizes:
    """A workload without axes is given one, with the lengths of its tensors."""
    sizes: dict[str, set[int]] = defaultdict(set)
    for case in workload.get("cases", [workload]):
        for axis, value in case["axes"].items():
            if axis != "seed" and value >= 0:
                sizes[axis].add(value)
    if not sizes:
        for tensor in workload.get("tensors", {}).values():
            sizes["size"].update(tensor["shape"])
    return {axis: sorted(values) for axis, values in sizes.items() if values}


def _origins(runs: QuerySet[Run]) -> dict[str, set[tuple[str, str, str]]]:
    """For each operation, the kind, the value and any display name of everything that its runs can be filtered by."""
    rows = runs.values_list(
        "group__operation",
        "source",
        "source__stated_name",
        "implementation__project",
        "implementation__project__name",
        "implementation__title",
        "implementation__license",
        "implementation__language",
        "implementation__text",
    )
    origins: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
    for digest, source, source_name, project, author, title, licence, language, text in rows.iterator():
        facts = origins[digest]
        facts.add(("source", source, source_name))
        facts.add(("author", project, author))
        facts.add(("implementation", title, ""))
        facts.add(("license", licence, ""))
        if language != "unknown":
            facts.add(("language", language, ""))
        lowered = text.lower()
        for toolkit in TOOLKITS:
            if toolkit in lowered:
                facts.add(("language", toolkit, ""))
    return origins
