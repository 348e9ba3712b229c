"""Moderators' screens for users and for the log of decisions."""

from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import admin
from django.contrib.admin.utils import quote
from django.http import HttpRequest
from django.urls import NoReverseMatch
from django.utils.text import Truncator

from accounts.member import member
from accounts.models import Decision, User
from accounts.moderation import Choice, DecisionAdmin, admin_link, by_keyword
from accounts.staff import appoint_moderator, remove_moderator, remove_second_factor
from accounts.suspension import lift_suspension, suspend_user
from backplane.links import url_for

# No group has this right, so only admins do.
ADMINS_ONLY = "auth.change_group"


@admin.register(User)
class UserAdmin(DecisionAdmin[User]):
    list_display = ["username", "role", "date_joined", "suspended_at"]
    list_filter = ["is_staff", ("suspended_at", admin.EmptyFieldListFilter)]
    search_fields = ["username"]
    ordering = ["-pk"]
    choices = [
        Choice(
            slug="suspend",
            label="Suspend",
            consequence="Their notes are hidden, and they cannot post until this is lifted. They are told the reason.",
            apply=by_keyword(suspend_user, "user"),
            applies_to=lambda user: not (user.suspended_at or user.deleted_at),
        ),
        Choice(
            slug="lift-suspension",
            label="Lift the suspension",
            consequence="Their notes are shown again, and they can post. They are told the reason.",
            apply=by_keyword(lift_suspension, "user"),
            applies_to=lambda user: user.suspended_at and not user.deleted_at,
        ),
        Choice(
            slug="appoint",
            label="Make a moderator",
            consequence="They can open the admin site and decide on what waits.",
            apply=by_keyword(appoint_moderator, "user"),
            applies_to=lambda user: user.is_active and not user.is_staff,
            permission=ADMINS_ONLY,
        ),
        Choice(
            slug="remove-moderator",
            label="Remove as moderator",
            consequence="They become an ordinary member. Their decisions stand.",
            apply=by_keyword(remove_moderator, "user"),
            applies_to=lambda user: user.is_staff and not user.is_superuser,
            permission=ADMINS_ONLY,
        ),
        Choice(
            slug="remove-second-factor",
            label="Remove the second factor",
            consequence=(
                "Their password alone signs them in until they set up another. Make sure that it is they who ask."
            ),
            apply=by_keyword(remove_second_factor, "user"),
            applies_to=is_mfa_enabled,
            permission=ADMINS_ONLY,
        ),
    ]

    def get_fields(self, request: HttpRequest, obj: User | None = None) -> Any:
        if member(request).is_superuser:
            return [*self.list_display, "email", "last_login"]
        return self.list_display

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets a list be filtered by any column, which would spell out addresses and password hashes."""
        return lookup in ("is_staff__exact", "suspended_at__isempty")

    def role(self, user: User) -> str:
        if user.is_superuser:
            return "admin"
        return "moderator" if user.is_staff else "member"


@admin.register(Decision)
class DecisionLogAdmin(DecisionAdmin[Decision]):
    list_display = ["made_at", "actor", "action", "target", "short_reason"]
    list_select_related = ["actor"]
    fields = ["made_at", "actor", "action", "target", "reason", "own_case"]
    search_fields = ["=actor__username", "=target_id", "=action"]
    search_help_text = "A whole username, action or record id."
    ordering = ["-pk"]

    @admin.display(description="record")
    def target(self, decision: Decision) -> str:
        app, model = decision.target_type.split(".")
        name = f"{model} {Truncator(decision.target_id).chars(37)}"
        try:
            url = url_for(f"admin:{app}_{model}_change", quote(decision.target_id))
        except NoReverseMatch:
            # Its model has no screen.
            return name
        return admin_link(url, name)

    @admin.display(description="reason")
    def short_reason(self, decision: Decision) -> str:
        return Truncator(decision.reason).chars(80)
