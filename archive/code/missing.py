"""What the index lacks of one source's code. A file that was taken down is not lacking."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.saved_forms import forms_with_digests
from runs.models import Artifact, AttachedFile, Implementation, Operation, Run


@dataclass(frozen=True, slots=True)
class MissingFile:
    digest: str
    name: str


def implementations_of(source: str) -> QuerySet[Implementation]:
    """Those that name their code. A run that a member submitted never decides what is fetched."""
    digests = Run.objects.filter(source=source, submitter=None).values("implementation")
    return Implementation.objects.filter(pk__in=digests).exclude(source_digest="").order_by("pk")


def implementations_lacking_code(source: str) -> QuerySet[Implementation]:
    return implementations_of(source).filter(~Exists(Artifact.objects.filter(pk=OuterRef("source_digest"))))


def missing_files(source: str) -> dict[str, MissingFile]:
    """By digest."""
    files = (missing_file_of(implementation) for implementation in implementations_lacking_code(source).iterator())
    return {file.digest: file for file in files}


def missing_file_of(implementation: Implementation) -> MissingFile:
    named = implementation.manifest.spec["source"]
    return MissingFile(named["contentDigest"], named.get("fileName") or "source")


def take_missing(text: str, missing: dict[str, MissingFile], provenance: Provenance) -> list[File]:
    """The files that `text` is, but for its line endings. They are taken out of `missing`."""
    forms = forms_with_digests(text, missing)
    return [File.of_code("source", missing.pop(digest).name, form, provenance) for digest, form in forms.items()]


def operations_to_reference(source: str, *, replace: bool) -> list[Operation]:
    """Those that name no reference. With `replace`, also those to which one is attached already."""
    digests = Run.objects.filter(source=source, submitter=None).values("group__operation")
    operations = Operation.objects.filter(pk__in=digests, reference_digest="").order_by("slug")
    if not replace:
        operations = operations.filter(~Exists(attached_to_it("reference")))
    return list(operations)


def attached_to_it(role: str) -> QuerySet[AttachedFile]:
    """For a subquery on manifests."""
    return AttachedFile.objects.filter(manifest_digest=OuterRef("pk"), role=role, in_use=True)


def held_without_terms(source: str) -> QuerySet[Artifact]:
    """A file can come in a member's bundle, which cannot say what its licence is."""
    its_files = Artifact.objects.held().filter(pk__in=implementations_of(source).values("source_digest"))
    return its_files.filter(origin_url="", license="", notice="")
