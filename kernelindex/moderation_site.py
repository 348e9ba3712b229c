"""The admin site: who gets in, and a front page of what waits."""

from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import DateTimeField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from accounts.member import is_staff_session, member
from accounts.moderation import DecisionAdmin

SHOWN_PER_QUEUE = 15


class Desk(admin.AdminSite):
    site_header = site_title = "KernelIndex admin"
    index_title = "What waits"
    enable_nav_sidebar = False
    # The style sheet hides a row that has no value.
    empty_value_display = ""

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Libraries' screens are left out: they would edit rights and second factors with no entry in the log."""
        if not (admin_class and admin_class.__module__.startswith(("allauth.", "django."))):
            super().register(model_or_iterable, admin_class, **options)

    def has_permission(self, request: HttpRequest) -> bool:
        return is_staff_session(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Django's own form would skip allauth's rate limits, verification and second factor."""
        onward = request.GET.get("next") or reverse("admin:index")
        if request.user.is_anonymous:
            return redirect_to_login(onward)
        if not member(request).is_active_staff:
            raise PermissionDenied
        if is_staff_session(request):
            return redirect("admin:index")
        if is_mfa_enabled(request.user):
            return redirect_to_login(onward, "mfa_reauthenticate")
        messages.warning(request, "Staff need two-factor sign-in. Set it up to open the admin.")
        return redirect("mfa_index")

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        queues = [
            queue
            for screen in self._registry.values()
            if isinstance(screen, DecisionAdmin) and screen.has_view_permission(request) and (queue := _queue(screen))
        ]
        context = {
            "queues": sorted((queue for queue in queues if queue["rows"]), key=lambda queue: queue["rows"][0]["since"]),
            "cleared": [queue for queue in queues if not queue["rows"]],
        }
        return super().index(request, context)


def _queue(screen: DecisionAdmin[Any]) -> dict[str, Any] | None:
    if (waiting := screen.waiting()) is None:
        return None
    name = f"admin:{screen.opts.app_label}_{screen.opts.model_name}"
    # A record has waited since the date that its queue is sorted by, or else since it was made.
    dates = [field.name for field in screen.opts.fields if isinstance(field, DateTimeField)]
    since = next((key for key in waiting.query.order_by if key in dates), dates[0])
    rows = [
        {
            "title": str(each),
            "url": reverse(f"{name}_change", args=[quote(each.pk)]),
            "since": getattr(each, str(since)),
        }
        for each in waiting[:SHOWN_PER_QUEUE]
    ]
    count = len(rows) if len(rows) < SHOWN_PER_QUEUE else waiting.count()
    return {"title": screen.waiting_title, "url": reverse(f"{name}_changelist"), "rows": rows, "count": count}
