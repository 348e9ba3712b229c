"""The admin site: who gets in, and a front page of what waits."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import DateTimeField, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from accounts.member import is_staff_session, member
from accounts.moderation import DecisionAdmin

SHOWN_PER_QUEUE = 15


@dataclass(frozen=True)
class WaitingRow:
    title: str
    url: str
    since: datetime


@dataclass(frozen=True)
class Queue:
    """What waits for one kind of decision. `rows` are only the first of `count`."""

    title: str
    url: str
    rows: list[WaitingRow]
    count: int


class ModerationSite(admin.AdminSite):
    site_header = site_title = "KernelIndex admin"
    index_title = "What waits"
    enable_nav_sidebar = False
    # The style sheet hides a row that has no value.
    empty_value_display = ""

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Libraries' screens are left out: they would edit rights and second factors with no entry in the log."""
        is_from_a_library = admin_class and admin_class.__module__.startswith(("allauth.", "django."))
        if not is_from_a_library:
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
        queues = []
        for screen in self._registry.values():
            if isinstance(screen, DecisionAdmin) and screen.has_view_permission(request):
                waiting = screen.waiting()
                if waiting is not None:
                    queues.append(_queue(screen, waiting))
        with_rows = [queue for queue in queues if queue.rows]
        context = {
            "queues": sorted(with_rows, key=lambda queue: queue.rows[0].since),
            "cleared": [queue for queue in queues if not queue.rows],
        }
        return super().index(request, context)


def _queue(screen: DecisionAdmin[Any], waiting: QuerySet[Any]) -> Queue:
    route = f"admin:{screen.opts.app_label}_{screen.opts.model_name}"
    since_field = _field_of_waiting_since(waiting)
    rows = []
    for item in waiting[:SHOWN_PER_QUEUE]:
        url = reverse(f"{route}_change", args=[quote(item.pk)])
        rows.append(WaitingRow(title=str(item), url=url, since=getattr(item, since_field)))
    total = len(rows) if len(rows) < SHOWN_PER_QUEUE else waiting.count()
    return Queue(title=screen.waiting_title, url=reverse(f"{route}_changelist"), rows=rows, count=total)


def _field_of_waiting_since(waiting: QuerySet[Any]) -> str:
    """The date that the queue is sorted by, or else the model's first, which says when a row was made."""
    dates = [field.name for field in waiting.model._meta.fields if isinstance(field, DateTimeField)]
    for name in waiting.query.order_by:
        if name in dates:
            return str(name)
    return str(dates[0])
