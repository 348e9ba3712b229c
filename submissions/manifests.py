"""The manifests that submitted runs name: finding them, checking them, and making them the submitter's own."""

from dataclasses import replace
from typing import Any

from kernelindex_kit.policy import sources
from kernelindex_kit.policy.sameness import native_source
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem
from kernelindex_kit.records.manifest import IMPLEMENTATION, RUN, Manifest, ManifestRole
from runs.models import Implementation, Operation, Workload
from runs.publishing.admission import problems_of
from runs.publishing.entries import missing_operation

# The sources that a submitted run may name. None of them is somebody else's results.
_FORMAT_SOURCES = {slug for slug, source in sources.KNOWN_SOURCES.items() if source.open_to_submissions}
_OPEN_SOURCES = {"", sources.COMMUNITY, *_FORMAT_SOURCES}


class KnownManifests:
    """The manifests that some runs name, from their own files and from the index. Where both have one, the index's."""

    def __init__(self, bundles: list[Bundle], project_slug: str) -> None:
        self._project_slug = project_slug
        self._by_digest: dict[str, Manifest[Any]] = {}
        # The digests of implementations that the index holds under another project.
        self._foreign: set[str] = set()

        for bundle in bundles:
            for manifest in (bundle.operation, bundle.workload, bundle.implementation):
                if manifest:
                    self._add(manifest)

        implementation_digests = {bundle.run.spec["implementationDigest"] for bundle in bundles}
        for implementation in Implementation.objects.in_bulk(implementation_digests).values():
            if implementation.project_id == project_slug:
                self._add(implementation.manifest)
            else:
                self._foreign.add(implementation.digest)

        workload_digests = {bundle.run.spec["workloadDigest"] for bundle in bundles}
        for workload in Workload.objects.in_bulk(workload_digests).values():
            self._add(workload.manifest)

        known_workloads = [self._by_digest[digest] for digest in workload_digests if digest in self._by_digest]
        operation_digests = {known.spec["operationSpecDigest"] for known in known_workloads}
        for operation in Operation.objects.in_bulk(operation_digests).values():
            self._add(operation.manifest)

    def _add(self, manifest: Manifest[Any]) -> None:
        self._by_digest[manifest.digest] = manifest

    def complete(self, bundle: Bundle) -> Bundle:
        """The bundle with each manifest that its run names, or None for one that is not known."""
        workload = self._by_digest.get(bundle.run.spec["workloadDigest"])
        operation = self._by_digest.get(workload.spec["operationSpecDigest"]) if workload else None
        implementation = self._by_digest.get(bundle.run.spec["implementationDigest"])
        return replace(bundle, operation=operation, workload=workload, implementation=implementation)

    def problems_of(self, bundle: Bundle) -> list[Problem]:
        is_foreign = bundle.run.spec["implementationDigest"] in self._foreign
        has_implementation = bool(bundle.implementation) or is_foreign
        problems = problems_of(bundle, has_workload=bool(bundle.workload), has_implementation=has_implementation)
        if bundle.workload and not bundle.operation:
            problems.append(missing_operation(bundle.workload.spec["operationSpecDigest"], bundle.line))
        if is_foreign and not bundle.implementation:
            cause = "names another project's implementation: add your own to the bundle, or post an attestation instead"
            problems.append(Problem(cause, "run.spec.implementationDigest", bundle.line))
        source = native_source(bundle.run.spec)
        if source not in _OPEN_SOURCES:
            cause = f"is “{source}”, and a submission cannot speak for a source: leave sourceNative out"
            problems.append(Problem(cause, "run.spec.sourceNative.source", bundle.line))
        return problems

    def as_own(self, bundle: Bundle) -> Bundle:
        """The bundle as it will be published.

        Two people can measure the same code, but an implementation belongs to one project. So the second person gets
        a copy of it as a revision of their own, which changes its digest and the run's.
        """
        assert bundle.implementation
        run = bundle.run
        implementation = _without_authors(IMPLEMENTATION, bundle.implementation)
        if implementation.digest in self._foreign:
            revision = implementation.spec["projectRevision"]
            # The project's slug follows the version, or stands alone where there was none.
            version = f"{revision.get('version', '')[:80]}+{self._project_slug}".lstrip("+")
            implementation = IMPLEMENTATION.build(
                {**implementation.metadata, "title": f"{implementation.title[:180]} (submitted copy)"},
                {**implementation.spec, "projectRevision": {**revision, "version": version}},
            )
            run = RUN.build(run.metadata, {**run.spec, "implementationDigest": implementation.digest})
        return replace(bundle, implementation=implementation, run=_without_authors(RUN, run))


def _without_authors[Spec](role: ManifestRole[Spec], manifest: Manifest[Spec]) -> Manifest[Spec]:
    """Nobody has checked who a submission says its authors are, so their names become a label."""
    if "authors" not in manifest.metadata:
        return manifest
    metadata = manifest.metadata.copy()
    names = ", ".join(author.get("name") or author.get("github", "") for author in metadata.pop("authors"))
    metadata["labels"] = {**metadata.get("labels", {}), "stated_authors": names[:200]}
    return role.build(metadata, manifest.spec)
