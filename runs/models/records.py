"""The records that runs refer to, and the sources and projects that they come from."""

from django.db import models

from backplane.links import url_for
from backplane.shown_on import EVERY_PAGE
from kernelindex_kit.policy.sources import KnownSource, known_source
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from runs.models.manifested import KeyField, Manifested, short_digest


class Source(models.Model):
    """A publisher of results, such as KernelBench."""

    slug = KeyField(max_length=100, primary_key=True)
    trusted = models.BooleanField(default=False, help_text="Reruns of its code start without a moderator.")
    # As an export stated them. Read `terms`, which prefers the index's own table.
    stated_name = models.CharField(max_length=200, blank=True, editable=False)
    stated_url = models.CharField(max_length=2000, blank=True, editable=False)
    stated_license = models.CharField(max_length=200, blank=True, editable=False)
    stated_attribution = models.CharField(max_length=2000, blank=True, editable=False)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.terms.name

    def get_absolute_url(self) -> str:
        return url_for("source", self.slug)

    @property
    def terms(self) -> KnownSource:
        return known_source(self.slug, self.stated_name, self.stated_url, self.stated_license, self.stated_attribution)


class Project(models.Model):
    """Who implementations are credited to: a library, or a single author."""

    slug = KeyField(max_length=200, primary_key=True)
    name = models.CharField(max_length=200)
    url = models.CharField(max_length=2000, blank=True)
    # Both are empty for a project known only as an author's name.
    digest = KeyField(max_length=71, blank=True)
    text = models.TextField(blank=True, editable=False)
    run_count = models.PositiveIntegerField(default=0)

    shown_on = EVERY_PAGE

    class Meta:
        indexes = [models.Index(fields=["-run_count", "slug"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return url_for("project", self.slug)


class Operation(Manifested):
    manifest: Manifest[OperationSpec]
    digest = KeyField(max_length=71, primary_key=True)
    slug = KeyField(max_length=220, unique=True)
    title = models.CharField(max_length=200)
    family = models.CharField(max_length=100)
    tags = models.JSONField(default=list)
    # The digest of the code that defines its right output.
    reference_digest = KeyField(max_length=71, blank=True, db_index=True)
    run_count = models.PositiveIntegerField(default=0)

    shown_on = EVERY_PAGE

    class Meta:
        indexes = [models.Index(fields=["-run_count", "slug"]), models.Index(fields=["family", "-run_count", "slug"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return url_for("operation", self.slug)


class Alias(models.Model):
    """Another name of an operation."""

    operation = models.ForeignKey(Operation, models.PROTECT, related_name="aliases", db_index=False)
    name = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["operation", "name"], name="alias_once")]

    def __str__(self) -> str:
        return self.name


class Workload(Manifested):
    manifest: Manifest[WorkloadSpec]
    digest = KeyField(max_length=71, primary_key=True)
    operation = models.ForeignKey(Operation, models.PROTECT, related_name="workloads")
    summary = models.TextField()
    # Separated by spaces.
    dtypes = models.TextField(blank=True)
    correctness_key = KeyField(max_length=71)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.summary


class Implementation(Manifested):
    manifest: Manifest[ImplementationRevision]
    digest = KeyField(max_length=71, primary_key=True)
    # Shared by the revisions of one implementation.
    slug = KeyField(max_length=200)
    title = models.CharField(max_length=200)
    project = models.ForeignKey(Project, models.PROTECT, related_name="implementations", db_index=False)
    # The operation that its manifest names. A run belongs to its workload's operation, even if that is another.
    operation_digest = KeyField(max_length=71)
    revision = models.CharField(max_length=100, blank=True)
    language = models.CharField(max_length=200)
    # The manifest's, or else the one that an export named for its source file.
    license = models.CharField(max_length=200, blank=True)
    # The digest of its source code.
    source_digest = KeyField(max_length=71, blank=True, db_index=True)

    shown_on = EVERY_PAGE

    class Meta:
        indexes = [models.Index(fields=["slug", "digest"]), models.Index(fields=["project", "slug", "digest"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return url_for("implementation", self.slug, query={"revision": short_digest(self.digest)})


class Protocol(Manifested):
    manifest: Manifest[BenchmarkProtocol]
    digest = KeyField(max_length=71, primary_key=True)
    title = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.title


class Environment(Manifested):
    manifest: Manifest[ExecutionEnvironment]
    digest = KeyField(max_length=71, primary_key=True)
    title = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.title
