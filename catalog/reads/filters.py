"""The names that a list can be filtered by. A name that the index does not know is a 404, and not an empty list."""

from dataclasses import dataclass
from typing import Any

from backplane.refusal import Refusal
from kernelindex_kit.policy.hardware import card_named
from runs.models import Gpu, Implementation, Operation, Project, Source, Workload


@dataclass(frozen=True)
class KnownNames:
    """The values that one column holds."""

    noun: str
    model: Any
    column: str

    def holds(self, name: str) -> bool:
        return bool(self.model.objects.filter(**{self.column: name}).exists())

    def checked(self, name: str | None) -> str | None:
        """The name as it is stored: as given, or else in lower case. None stands for no filter, and stays None."""
        if name is None:
            return None
        for spelling in (name, name.lower()):
            if self.holds(spelling):
                return spelling
        raise Refusal(f"The index has no {self.noun} “{name}”.", status=404)


FAMILIES = KnownNames("family", Operation, "family")
IMPLEMENTATION_SLUGS = KnownNames("implementation", Implementation, "slug")
PROJECT_SLUGS = KnownNames("project", Project, "slug")
SOURCE_SLUGS = KnownNames("source", Source, "slug")
WORKLOAD_DIGESTS = KnownNames("workload", Workload, "digest")
_GPU_SLUGS = KnownNames("GPU", Gpu, "slug")


def gpu_slug(name: str | None) -> str | None:
    """The slug of a card that is named by its slug, or as people write it: `b200`. A known card need not have runs."""
    if name is None:
        return None
    card = card_named(name)
    if card.known and card.slug == name:
        return name
    if _GPU_SLUGS.holds(name.lower()):
        return name.lower()
    if card.known:
        return card.slug
    return _GPU_SLUGS.checked(name)
