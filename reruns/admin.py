"""Moderators' screens: reruns to approve, and verdicts to review."""

import orjson
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from accounts.moderation import Choice, DecisionAdmin, admin_link, by_keyword
from kernelindex_kit.importers.recorded_inputs import inputs_in_brief
from reruns import approval
from reruns.admin_runners import InvitationAdmin, RunnerAdmin
from reruns.claims import claim_of, is_reference_vouched_for
from reruns.models import Invitation, Rerun, Runner, State
from reruns.results import review_verdict
from runs.admin import link_to_run
from runs.highlighting import highlighted
from runs.models import Run, Verdict

admin.site.register(Runner, RunnerAdmin)
admin.site.register(Invitation, InvitationAdmin)


def _embedded_files(text: str) -> list[tuple[str, str]]:
    """The name and code of each file inside a definition or a solution, whose JSON has put each on one line."""
    try:
        document = orjson.loads(text)
        if "reference" in document:
            return [("the reference", str(document["reference"]))]
        return [(file["path"], str(file["content"])) for file in document["sources"]]
    except orjson.JSONDecodeError, KeyError, TypeError:
        return []


def _code(run: Run) -> str:
    """Every file in full: a moderator approves what will run, so none of it is cut short."""
    files = []
    for file in claim_of(run).files:
        if file.role == "inputs":
            # It holds no code, and can be megabytes of base64.
            files.append((f"recorded inputs: {file.file_name}", highlighted(inputs_in_brief(file.text), "inputs.txt")))
            continue
        files.append((f"{file.role}: {file.file_name}", highlighted(file.text, file.file_name)))
        for name, code in _embedded_files(file.text):
            files.append((f"{name} in {file.file_name}", highlighted(code, name if "." in name else "code.py")))
    context = {"run": run, "files": files, "vouched": is_reference_vouched_for(run)}
    return render_to_string("reruns/admin_code.html", context)


@admin.register(Rerun)
class RerunAdmin(DecisionAdmin[Rerun]):
    confirm_template = "runs/admin_confirm.html"
    waiting_title = "Reruns to approve"
    list_display = ("__str__", "state", "runner", "requested_at")
    list_filter = ("state",)
    ordering = ("-id",)
    fields = ("claim", "state", "reason", "hardware", "asked_by", "requested_at", "runner", "lost_leases", "code")
    choices = (
        Choice[Rerun](
            slug="approve",
            label="Approve",
            consequence=(
                "This code will run on a runner, in its sandbox, and its reference will decide what counts as correct."
            ),
            apply=by_keyword(approval.approve_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state == State.REQUESTED,
        ),
        Choice[Rerun](
            slug="decline",
            label="Decline",
            consequence="The reason is public. Users cannot ask for this run again unless the rerun is reopened.",
            apply=by_keyword(approval.decline_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state == State.REQUESTED,
        ),
        Choice[Rerun](
            slug="cancel",
            label="Cancel the rerun",
            consequence="Its runner stops, and a result that still arrives changes nothing. The reason is public.",
            apply=by_keyword(approval.cancel_rerun, "rerun"),
            applies_to=lambda rerun: rerun.is_open,
        ),
        Choice[Rerun](
            slug="reopen",
            label="Reopen",
            consequence="It starts again as a request. Untrusted code needs approval again.",
            apply=by_keyword(approval.reopen_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state in approval.REOPENABLE,
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rerun]:
        return Rerun.objects.with_claims().order_by("-id")

    def waiting(self) -> QuerySet[Rerun]:
        return Rerun.objects.with_claims().filter(state=State.REQUESTED).order_by("id")

    def claim(self, rerun: Rerun) -> str:
        return link_to_run(rerun.run)

    def asked_by(self, rerun: Rerun) -> str:
        names = [user.username for user in rerun.requesters.all()]
        return ", ".join(names) or "the index"

    def code(self, rerun: Rerun) -> str:
        return _code(rerun.run)


def _is_contestable(verdict: Verdict) -> bool:
    return hasattr(verdict, "rerun") and verdict.rerun.contestable


@admin.register(Verdict)
class VerdictAdmin(DecisionAdmin[Verdict]):
    confirm_template = "runs/admin_confirm.html"
    waiting_title = "Runs found incorrect, far slower or mismatched"
    list_display = ("__str__", "operator", "decided_at", "trusted", "overruled")
    list_filter = ("outcome", "overruled")
    list_select_related = ("run__group__operation", "run__group__gpu", "run__implementation")
    fields = ("claim", "outcome", "reason", "evidence", "operator", "decided_at", "trusted", "overruled", "code")
    choices = (
        Choice[Verdict](
            slug="uphold",
            label="Uphold",
            consequence=(
                "The verdict counts, and leaves the list of what waits. A run found incorrect or refuted is not ranked."
            ),
            apply=by_keyword(review_verdict, "verdict", overruled=False),
            applies_to=lambda verdict: _is_contestable(verdict) and (verdict.overruled or not verdict.rerun.reviewed),
        ),
        Choice[Verdict](
            slug="overrule",
            label="Overrule",
            consequence=(
                "The verdict stays on show and stops counting. The run's rank and level follow from its other verdicts."
            ),
            apply=by_keyword(review_verdict, "verdict", overruled=True),
            applies_to=lambda verdict: _is_contestable(verdict) and not verdict.overruled,
        ),
    )

    def waiting(self) -> QuerySet[Verdict]:
        unreviewed = Verdict.objects.counting().filter(rerun__contestable=True, rerun__reviewed=False)
        return unreviewed.select_related(*self.list_select_related).order_by("pk")

    def claim(self, verdict: Verdict) -> str:
        return link_to_run(verdict.run)

    def evidence(self, verdict: Verdict) -> str:
        return admin_link(verdict.rerun.get_absolute_url(), verdict.rerun)

    def code(self, verdict: Verdict) -> str:
        return _code(verdict.run)
