"""What every moderation screen shares: a read-only object, its history, and decisions that ask for a reason."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin import Action, ActionLocation
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst

from accounts.admin_lists import CappedPaginator, QueueFilter
from accounts.decisions import decisions_on, is_own_case
from accounts.member import member
from accounts.models import User
from backplane.links import url_for
from backplane.refusal import Refusal

MOST_AT_ONCE = 100
MOST_DECISIONS_SHOWN = 50


@dataclass(frozen=True)
class Choice[M: models.Model]:
    """Something that a moderator can decide."""

    slug: str
    label: str
    # What the confirmation page says will happen.
    consequence: str
    # Called as `apply(target, actor, reason)`. It carries the decision out and logs it.
    apply: Callable[..., object]
    # Whether the choice makes sense for a target in its present state.
    applies_to: Callable[[M], object]
    # Needed besides the right to change the model itself.
    permission: str = ""
    # Asked for beside the reason, and passed to `apply` by name.
    fields: Mapping[str, forms.Field] = field(default_factory=dict)

    def is_permitted_to(self, user: User) -> bool:
        return not self.permission or user.has_perm(self.permission)


def by_keyword(write: Callable[..., object], target_keyword: str, **fixed: object) -> Callable[..., object]:
    """Make a `Choice.apply` from a write function, which takes all of its arguments by keyword.

    `by_keyword(pause_runner, "runner", paused=True)` calls `pause_runner(runner=…, actor=…, reason=…, paused=True)`.
    """

    def apply(target: models.Model, actor: User, reason: str, **answers: object) -> object:
        return write(**{target_keyword: target}, actor=actor, reason=reason, **fixed, **answers)

    return apply


def admin_link(url: str, text: object, *, typed_by_user: bool = False) -> str:
    """A link, as the value of a field or a column."""
    return render_to_string("admin/link.html", {"url": url, "text": text, "typed_by_user": typed_by_user})


class ReasonForm(forms.Form):
    # `record_decision` checks the length. With a `maxlength`, a browser would silently cut a pasted text.
    reason = forms.CharField(widget=forms.Textarea({"rows": 3, "autofocus": True}))


class DecisionAdmin[M: models.Model](admin.ModelAdmin):  # type: ignore[type-arg]
    """Each of `choices` becomes a button on an object's page and a bulk action. Both lead to one confirmation page."""

    choices: Sequence[Choice[M]] = ()
    # Shown on the admin's front page, above what `waiting` returns.
    waiting_title = ""

    change_form_template = "admin/decision_form.html"
    change_list_template = "admin/decision_list.html"
    confirm_template = "admin/decision_confirm.html"
    list_per_page = 50
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def waiting(self) -> models.QuerySet[M] | None:
        """What needs a decision, oldest first. None for a screen that has no queue."""
        return None

    def get_list_filter(self, request: HttpRequest) -> Any:
        if self.waiting_title:
            return [QueueFilter, *self.list_filter]
        return self.list_filter

    def get_ordering(self, request: HttpRequest) -> Any:
        if QueueFilter.parameter_name in request.GET:
            waiting = self.waiting()
            if waiting is not None:
                return waiting.query.order_by
        return super().get_ordering(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def permitted_choices(self, request: HttpRequest) -> dict[str, Choice[M]]:
        """By slug. Nobody can edit an object here, so the right to change a model is the right to decide on it."""
        if not super().has_change_permission(request):
            return {}
        return {choice.slug: choice for choice in self.choices if choice.is_permitted_to(member(request))}

    def get_actions(
        self, request: HttpRequest, action_location: ActionLocation = ActionLocation.CHANGE_LIST
    ) -> dict[str, Action]:
        # An object's own page has a button for each choice instead.
        if action_location is not ActionLocation.CHANGE_LIST:
            return {}

        def go_to_confirmation(_screen: object, request: HttpRequest, selected: models.QuerySet[M]) -> HttpResponse:
            # One too many is enough for the confirmation page to refuse them.
            ids = list(selected.values_list("pk", flat=True)[: MOST_AT_ONCE + 1])
            return redirect(self._decide_url(request.POST["action"], ids))

        return {
            slug: Action(
                func=go_to_confirmation,
                name=slug,
                description=choice.label,
                plural_description=choice.label,
                locations=[action_location],
            )
            for slug, choice in self.permitted_choices(request).items()
        }

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.decide_view)
        return [path("decide/<slug:slug>/", view, name=self._route_name("decide")), *super().get_urls()]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if target := context["original"]:
            context["title"] = capfirst(self.opts.verbose_name)
            context["own_case"] = is_own_case(actor=member(request), target=target)
            context["decisions"] = decisions_on(target)[:MOST_DECISIONS_SHOWN]
            if member(request).is_superuser or not context["own_case"]:
                context["buttons"] = [
                    (choice.label, self._decide_url(choice.slug, [target.pk]))
                    for choice in self.permitted_choices(request).values()
                    if choice.applies_to(target)
                ]
        return super().render_change_form(request, context, *args, **kwargs)

    def decide_view(self, request: HttpRequest, slug: str) -> HttpResponse:
        """The confirmation page, which asks for a reason and then carries the choice out."""
        choice = self.permitted_choices(request).get(slug)
        if choice is None:
            raise PermissionDenied

        actor = member(request)
        selected = self._selected(request)
        applicable = [target for target in selected if choice.applies_to(target)]
        own_cases = [target for target in applicable if is_own_case(actor=actor, target=target)]
        targets = [target for target in applicable if actor.is_superuser or target not in own_cases]

        form = ReasonForm(request.POST, request.FILES) if request.method == "POST" else ReasonForm()
        form.fields.update(choice.fields)
        if targets and form.is_valid():
            try:
                return self._decide(request, choice, targets, form.cleaned_data)
            except Refusal as refusal:
                form.add_error(None, str(refusal))

        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"{choice.label}?",
            "choice": choice,
            "targets": targets,
            "passed_over": [target for target in selected if target not in applicable],
            "own_cases": own_cases,
            "form": form,
        }
        return TemplateResponse(request, self.confirm_template, context)

    def _selected(self, request: HttpRequest) -> list[M]:
        """The objects that the address names, leaving out any that are gone."""
        ids = request.GET.getlist("id")
        if len(ids) > MOST_AT_ONCE:
            raise Refusal(f"Decide on at most {MOST_AT_ONCE} at once.", status=400)
        found = [self.get_object(request, pk) for pk in ids]
        selected = [target for target in found if target is not None]
        if not selected:
            raise Http404
        return selected

    def _decide(self, request: HttpRequest, choice: Choice[M], targets: list[M], typed: dict[str, Any]) -> HttpResponse:
        """If one target is refused, none is decided."""
        answers = {name: typed[name] for name in choice.fields}
        with transaction.atomic():
            for target in targets:
                choice.apply(target, member(request), typed["reason"], **answers)

        if len(targets) == 1:
            messages.success(request, f"{choice.label}: done for {targets[0]}.")
        else:
            messages.success(request, f"{choice.label}: done for {len(targets)} {self.opts.verbose_name_plural}.")
        if self.waiting_title:
            return redirect("admin:index")
        return redirect(f"admin:{self._route_name('changelist')}")

    def _route_name(self, view: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{view}"

    def _decide_url(self, slug: str, ids: list[Any]) -> str:
        return url_for(f"admin:{self._route_name('decide')}", slug, query={"id": ids})
