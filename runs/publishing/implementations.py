"""Writing implementations. A manifest never changes, but its project, title and licence can."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from backplane.bulk import insert, update
from kernelindex_kit.policy.sources import MEMBER_PREFIX
from kernelindex_kit.records.entries import ImplementationEntry, LicenseEntry, ProjectEntry
from runs.models import Alias, Implementation
from runs.publishing import rows
from runs.publishing.entries import held_operations, not_yet_held, write_projects


class IncomingImplementation(NamedTuple):
    entry: ImplementationEntry
    # Its project, where the index may not hold that yet.
    project: ProjectEntry | None = None

    @property
    def digest(self) -> str:
        return self.entry.manifest.digest


def write_implementations(incoming: Iterable[IncomingImplementation]) -> None:
    new = not_yet_held(Implementation, incoming, key=lambda implementation: implementation.digest)
    _write_their_projects(new)
    insert(Implementation, implementation_rows([implementation.entry for implementation in new]))


def reclaim_from_members(imported: Iterable[IncomingImplementation]) -> set[str]:
    """An implementation that a member submitted before its source brought it takes the source's project and names.

    Returns the digests of those implementations.
    """
    by_digest = {each.digest: each for each in imported if not each.entry.project_slug.startswith(MEMBER_PREFIX)}
    held = Implementation.objects.filter(pk__among=by_digest).values_list("digest", "project")
    reclaimed = [by_digest[digest] for digest, project in held if project.startswith(MEMBER_PREFIX)]
    _write_their_projects(reclaimed)
    for row in implementation_rows([implementation.entry for implementation in reclaimed]):
        stored = Implementation.objects.filter(pk=row["digest"])
        stored.update(project=row["project_id"], slug=row["slug"], title=row["title"])
    return {implementation.digest for implementation in reclaimed}


def write_licenses(entries: Iterable[LicenseEntry]) -> set[str]:
    """An export can name the licence of a file of source code. Returns the implementations that gained one."""
    license_by_code = {entry.source_digest: entry.license for entry in entries}
    unlicensed = Implementation.objects.filter(source_digest__among=license_by_code, license="")
    changes = [
        {"digest": digest, "license": license_by_code[code_digest]}
        for digest, code_digest in unlicensed.values_list("digest", "source_digest")
    ]
    update(Implementation, changes)
    return {change["digest"] for change in changes}


def implementation_rows(entries: list[ImplementationEntry]) -> list[rows.Row]:
    """A title leaves out the names of its operation, so those are looked up."""
    names = _names_of_operations({_operation_digest(entry) for entry in entries})
    return [rows.implementation_row(entry, names[_operation_digest(entry)]) for entry in entries]


def _operation_digest(entry: ImplementationEntry) -> str:
    return entry.manifest.spec["operation"]["specDigest"]


def _names_of_operations(digests: set[str]) -> defaultdict[str, list[str]]:
    """An operation that the index lacks has none."""
    operations = held_operations(digests)
    names = defaultdict(list)
    for digest, manifest in operations.items():
        names[digest] = [manifest.title, manifest.metadata["name"]]
    for digest, alias in Alias.objects.filter(operation__among=operations).values_list("operation", "name"):
        names[digest].append(alias)
    return names


def _write_their_projects(implementations: list[IncomingImplementation]) -> None:
    """A project is added only with an implementation that is stored under it, so that none is left empty."""
    write_projects(implementation.project for implementation in implementations if implementation.project)
