from dataclasses import dataclass, field
from uuid import UUID

# A run and its successor. The first may be named by an id or a digest that it had on another index.
type Supersession = tuple[UUID | str, UUID]


@dataclass
class Published:
    """How many runs a publication brought, and what it has left to do once its batches are written."""

    added: int = 0
    existing: int = 0
    # The keys of the comparison groups whose standings must be derived again.
    groups: set[str] = field(default_factory=set)
    # The digests of the operations that search must read again.
    operations: set[str] = field(default_factory=set)
    # These are linked last, since a run's successor may come in a later batch.
    supersessions: list[Supersession] = field(default_factory=list)
