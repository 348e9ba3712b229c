"""What a run's page says to its submitter, and the notices of a run that is only previewed."""

from typing import Any

from django import template

from kernelindex_kit.policy.notices import Notice, NoticeKind
from runs.models import Run
from submissions.preview import PreviewedNotice

register = template.Library()


@register.inclusion_tag("submissions/submitter_actions.html", takes_context=True)
def submitter_actions(context: template.Context, run: Run) -> dict[str, Any]:
    if not run.submitter_id:
        return {}
    return {
        "run": run,
        "can_correct": run.submitter_id == context["request"].user.pk and not run.retracted_at,
        "self_approved": run.submissions.filter(own_case=True).exists(),
    }


@register.filter
def as_notices(stored: list[PreviewedNotice]) -> list[Notice]:
    return [Notice(NoticeKind(notice["kind"]), notice["label"], notice["detail"]) for notice in stored]
