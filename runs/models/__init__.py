from runs.models.artifacts import Artifact, AttachedFile, Attachment
from runs.models.disputes import Dispute
from runs.models.follows import Follow
from runs.models.groups import ChangedGroup, Gpu, Group, Standing, Tally
from runs.models.records import Alias, Environment, Implementation, Operation, Project, Protocol, Source, Workload
from runs.models.runs import Run, RunAlias
from runs.models.search import Listing, Spelling, Term
from runs.models.verdicts import Verdict

__all__ = [
    "Alias",
    "Artifact",
    "AttachedFile",
    "Attachment",
    "ChangedGroup",
    "Dispute",
    "Environment",
    "Follow",
    "Gpu",
    "Group",
    "Implementation",
    "Listing",
    "Operation",
    "Project",
    "Protocol",
    "Run",
    "RunAlias",
    "Source",
    "Spelling",
    "Standing",
    "Tally",
    "Term",
    "Verdict",
    "Workload",
]
