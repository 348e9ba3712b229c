"""The names that a list can be filtered by. One that names nothing is an error, and not an empty list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from backplane.prepared import prepared
from backplane.refusal import Refusal
from kernelindex_kit.policy.hardware import card_named
from runs.models import Gpu, Implementation, Operation, Project, Source, Workload


@dataclass(frozen=True)
class Names:
    """The values of one column, in any letter case."""

    noun: str
    find: Callable[[str], list[str]]

    @classmethod
    def of(cls, noun: str, model: Any, column: str) -> "Names":
        rows = model.objects.values_list(column, flat=True)
        return cls(noun, prepared(lambda name: rows.filter(**{column: name})[:1]))

    def checked(self, name: str | None) -> str | None:
        if name is None:
            return None
        for stored in self.find(name) or self.find(name.lower()):
            return stored
        raise Refusal(f"The index has no {self.noun} “{name}”.", status=404)


FAMILIES = Names.of("family", Operation, "family")
IMPLEMENTATION_SLUGS = Names.of("implementation", Implementation, "slug")
PROJECT_SLUGS = Names.of("project", Project, "slug")
SOURCE_SLUGS = Names.of("source", Source, "slug")
WORKLOAD_DIGESTS = Names.of("workload", Workload, "digest")
_GPU_SLUGS = Names.of("GPU", Gpu, "slug")


def gpu_slug(name: str | None) -> str | None:
    """A card is named by its slug, or as people write it: `b200`. A known card need not have runs."""
    if name is None:
        return None
    card = card_named(name)
    if card.known and card.slug == name:
        return name
    for slug in _GPU_SLUGS.find(name.lower()):
        return slug
    return card.slug if card.known else _GPU_SLUGS.checked(name)
