"""The shape of every moderation screen: a read-only record, its history, and decisions that ask for a reason."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import models, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import urlencode
from django.utils.text import capfirst

from accounts.decisions import decisions_on, is_own_case
from accounts.member import member
from backplane.refusal import Refusal

M = TypeVar("M", bound=models.Model)

MOST_AT_ONCE = 100
MOST_LISTED = 5000


@dataclass(frozen=True)
class Choice(Generic[M]):
    """Something a moderator can decide. `apply(target, actor, reason)` calls the write function, which logs it."""

    slug: str
    label: str
    consequence: str
    apply: Callable[..., object]
    offered: Callable[[M], object]
    # Needed besides the right to change the model itself.
    permission: str = ""
    # Asked for beside the reason, and passed to `apply` by name.
    fields: Mapping[str, forms.Field] = field(default_factory=dict)


def by_keyword(write: Callable[..., object], target: str, **fixed: object) -> Callable[..., object]:
    """The `apply` for a write function that takes `actor`, `reason`, and its target under the name `target`."""
    return lambda record, actor, reason, **more: write(**{target: record}, actor=actor, reason=reason, **fixed, **more)


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counting a million rows would take longer than all the rest of a list."""

    @cached_property
    def count(self) -> int:
        return int(self.object_list.values("pk").order_by()[:MOST_LISTED].count())  # type: ignore[attr-defined]

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_LISTED


class QueueFilter(admin.SimpleListFilter):
    """A queue of the front page as a list, where many can be decided at once."""

    title = parameter_name = "queue"

    def lookups(self, request: HttpRequest, screen: Any) -> list[tuple[str, str]]:
        self.waiting = screen.waiting()
        return [("waiting", "Waiting, oldest first")]

    def queryset(self, request: HttpRequest, records: models.QuerySet[M]) -> models.QuerySet[M]:
        return records.filter(pk__in=self.waiting.values("pk")) if self.value() else records


class ReasonForm(forms.Form):
    # `record_decision` checks the length. Given a limit, a browser would cut a pasted text without a word.
    reason = forms.CharField(widget=forms.Textarea({"rows": 3, "autofocus": True}))


class DecisionAdmin(admin.ModelAdmin, Generic[M]):  # type: ignore[type-arg]
    """Each of `choices` becomes a button on the record and a bulk action, and both lead to one confirmation."""

    choices: Sequence[Choice[M]] = ()
    change_form_template = "admin/decision_record.html"
    change_list_template = "admin/decision_list.html"
    list_per_page = 50
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    # Shown on the admin's front page, above what `waiting` returns.
    waiting_title = ""

    def waiting(self) -> models.QuerySet[M] | None:
        """What needs a decision, oldest first."""
        return None

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [QueueFilter, *self.list_filter] if self.waiting_title else self.list_filter

    def get_ordering(self, request: HttpRequest) -> Any:
        waiting = self.waiting() if QueueFilter.parameter_name in request.GET else None
        return super().get_ordering(request) if waiting is None else waiting.query.order_by

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def allowed_choices(self, request: HttpRequest) -> dict[str, Choice[M]]:
        if not super().has_change_permission(request):
            return {}
        return {c.slug: c for c in self.choices if not c.permission or member(request).has_perm(c.permission)}

    def get_actions(self, request: HttpRequest) -> Any:
        def confirm(_: object, request: HttpRequest, chosen: models.QuerySet[M]) -> HttpResponse:
            ids = chosen.values_list("pk", flat=True)[: MOST_AT_ONCE + 1]
            return redirect(self._decide_url(request.POST["action"], list(ids)))

        return {slug: (confirm, slug, choice.label) for slug, choice in self.allowed_choices(request).items()}

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.decide_view)
        return [path("decide/<slug:slug>/", view, name=self._url_name("decide")), *super().get_urls()]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if target := context["original"]:
            context["title"] = capfirst(self.opts.verbose_name)
            offered = [choice for choice in self.allowed_choices(request).values() if choice.offered(target)]
            context["own_case"] = is_own_case(actor=member(request), target=target)
            if member(request).is_superuser or not context["own_case"]:
                context["offers"] = [(choice, self._decide_url(choice.slug, [target.pk])) for choice in offered]
            context["decisions"] = decisions_on(target)[:50]
        return super().render_change_form(request, context, *args, **kwargs)

    def decide_view(self, request: HttpRequest, slug: str) -> HttpResponse:
        if not (choice := self.allowed_choices(request).get(slug)):
            raise PermissionDenied
        ids = request.GET.getlist("id")
        if len(ids) > MOST_AT_ONCE:
            raise Refusal(f"Decide on at most {MOST_AT_ONCE} at once.", status=400)
        if not (targets := [target for pk in ids if (target := self.get_object(request, pk))]):
            raise Http404
        actor = member(request)
        offered = [target for target in targets if choice.offered(target)]
        own_cases = [target for target in offered if is_own_case(actor=actor, target=target)]
        open_targets = [target for target in offered if actor.is_superuser or target not in own_cases]
        form = ReasonForm(request.POST, request.FILES) if request.method == "POST" else ReasonForm()
        form.fields.update(choice.fields)
        if open_targets and form.is_valid():
            try:
                more = {name: form.cleaned_data[name] for name in choice.fields}
                with transaction.atomic():
                    for target in open_targets:
                        choice.apply(target, actor, form.cleaned_data["reason"], **more)
            except Refusal as refusal:
                form.add_error(None, str(refusal))
            else:
                done = (
                    open_targets[0]
                    if len(open_targets) == 1
                    else f"{len(open_targets)} {self.opts.verbose_name_plural}"
                )
                messages.success(request, f"{choice.label}: done for {done}.")
                return redirect("admin:index" if self.waiting_title else f"admin:{self._url_name('changelist')}")
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"{choice.label}?",
            "choice": choice,
            "targets": open_targets,
            "passed_over": [target for target in targets if target not in offered],
            "own_cases": own_cases,
            "form": form,
        }
        return TemplateResponse(request, "admin/decision_confirm.html", context)

    def _url_name(self, view: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{view}"

    def _decide_url(self, slug: str, ids: list[Any]) -> str:
        return f"{reverse('admin:' + self._url_name('decide'), args=[slug])}?{urlencode({'id': ids}, doseq=True)}"
