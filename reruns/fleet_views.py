"""The pages for those who lend a machine: their invitation, and their credit."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from backplane.links import absolute
from backplane.paging import Pager
from reruns.fleet import operators_of, registered_runners
from reruns.invitations import why_unusable
from reruns.models import Invitation, Rerun, State

_FINISHED = Pager[Rerun](
    Rerun.objects.with_claims().filter(state=State.FINISHED, runner__registered_at__isnull=False).order_by("-id")
)


@require_safe
@never_cache
def invitation_page(request: HttpRequest, invitation_id: UUID) -> HttpResponse:
    """The browser keeps the link's secret to itself, so opening the page cannot use the invitation up."""
    invitation = get_object_or_404(Invitation, pk=invitation_id)
    obstacle = why_unusable(invitation)
    context = {
        "invitation": invitation,
        "obstacle": obstacle,
        "command": f"kernelindex-runner join '{absolute(invitation.get_absolute_url())}#…'",
    }
    response = render(request, "reruns/invitation.html", context, status=410 if obstacle else 200)
    response["Referrer-Policy"] = "no-referrer"
    return response


@require_safe
def operator_page(request: HttpRequest, name: str) -> HttpResponse:
    runners = [runner for runner in registered_runners() if runner.operator == name]
    if not runners:
        raise Http404("No operator has this name.")
    [operator] = operators_of(runners)
    context = {"operator": operator, "finished": _FINISHED.page(request.GET.get("page"), runner__operator=name)}
    return render(request, "reruns/operator.html", context)
