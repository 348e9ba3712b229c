"""What the index should hold about an operation, read from the catalog. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet

from kernelindex_kit.records.kinds.operation import OperationSpec
from runs.models import Alias, Gpu, Group, Operation, Run, Workload
from runs.search import terms
from runs.search.shelf import Offer, Shelf, Sizes
from runs.search.terms import Pair
from runs.search.vocabulary import TOOLKITS, dtypes_in, gpu_terms


class Entry(NamedTuple):
    operation: Operation
    shelf: Shelf
    pairs: set[Pair]
    # Those in which a typo is to be corrected.
    names: set[str]


def entries_of(operations: dict[str, Operation], runs: QuerySet[Run]) -> Iterator[Entry]:
    """Sources, authors, licences, languages and implementations are read only from `runs`."""
    aliases = defaultdict(list)
    for digest, name in Alias.objects.filter(operation__among=operations).values_list("operation", "name"):
        aliases[digest].append(name)
    offers = _offers(operations)
    origins = _origins(runs)
    gpus = {gpu.slug: gpu_terms(gpu.name, gpu.vendor, gpu.architecture) for gpu in Gpu.objects.all()}
    for digest, operation in operations.items():
        shelf = Shelf(_constants(operation.manifest.spec), offers[digest])
        pairs = terms.word_pairs(operation, aliases[digest]) | terms.size_pairs(shelf)
        pairs.update(terms.merit_pairs(operation))
        pairs.update(terms.dtype_pairs(_dtypes(operation), shelf))
        for gpu in {offer.gpu for offer in shelf.offers}:
            pairs.update(terms.facet_pairs("gpu", gpu, gpus[gpu]))
        names = {operation.title, operation.family, *terms.models_of(operation)}
        for kind, value, name in origins[digest]:
            pairs.update(terms.origin_pairs(kind, value, name))
            if kind != "implementation":
                names.add(name or value)
        yield Entry(operation, shelf, pairs, names)


def _constants(spec: OperationSpec) -> Sizes:
    return {name: [axis["value"]] for name, axis in spec["axes"].items() if axis.get("value", -1) >= 0}


def _dtypes(operation: Operation) -> frozenset[str]:
    """Quantised operations often take bf16 or packed bytes, and state their dtype only in their name."""
    return dtypes_in(operation.title)


def _offers(operations: dict[str, Operation]) -> dict[str, list[Offer]]:
    groups = Group.objects.filter(operation__among=operations)
    measured = Workload.objects.filter(pk__among=set(groups.values_list("workload", flat=True)))
    texts = measured.values_list("digest", "text").iterator()
    sizes = {digest: _sizes(orjson.loads(text)["spec"]) for digest, text in texts}
    extents = {digest: sum(map(max, axes.values())) for digest, (axes, _) in sizes.items()}
    rows = groups.values_list("operation", "key", "gpu", "workload", "workload__dtypes", "size", named=True)
    # Among equally contested groups, the largest workload says most about a kernel.
    in_order = sorted(rows, key=lambda row: (-row.size, -extents[row.workload], row.key))
    offers = defaultdict(list)
    for digest, key, gpu, workload, dtypes, _ in in_order:
        named = dtypes_in(dtypes) | _dtypes(operations[digest])
        offers[digest].append(Offer(key, gpu, sorted(named), *sizes[workload]))
    return offers


def _sizes(workload: dict[str, Any]) -> tuple[Sizes, bool]:
    """The values on each axis, and whether it is a suite."""
    sizes: dict[str, set[int]] = defaultdict(set)
    for case in workload.get("cases", [workload]):
        for axis, value in case["axes"].items():
            if axis != "seed" and value >= 0:
                sizes[axis].add(value)
    if not sizes:
        sizes["size"] = {length for tensor in workload.get("tensors", {}).values() for length in tensor["shape"]}
    return {axis: sorted(values) for axis, values in sizes.items() if values}, "cases" in workload


def _origins(runs: QuerySet[Run]) -> dict[str, set[tuple[str, str, str]]]:
    """For each operation, the kind, the value and any display name of everything that its runs can be filtered by."""
    columns = ("project", "project__name", "title", "license", "language", "text")
    of_implementation = [f"implementation__{name}" for name in columns]
    rows = runs.values_list("group__operation", "source", "source__stated_name", *of_implementation)
    origins: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
    for digest, source, source_name, project, author, title, licence, language, text in rows.iterator():
        facts = origins[digest]
        facts.add(("source", source, source_name))
        facts.add(("author", project, author))
        facts.add(("implementation", title, ""))
        facts.add(("license", licence, ""))
        lowered = text.lower()
        for name in (language, *(toolkit for toolkit in TOOLKITS if toolkit in lowered)):
            if name != "unknown":
                facts.add(("language", name, ""))
    return origins
