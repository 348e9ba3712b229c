from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from backplane.links import url_for
from backplane.refusal import Refusal
from backplane.shown_on import NO_CACHED_PAGE, CachedPages
from backplane.stamps import CATALOG

DELETED_PREFIX = "deleted-"


class User(AbstractUser):
    """Deleting an account empties its row and keeps it, so that runs and decisions can still point to it."""

    suspended_at = models.DateTimeField(null=True, blank=True, editable=False)
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)
    # Covers mail about their own reports, submissions and reruns, but not mail about what they follow.
    wants_mail = models.BooleanField(default=True)

    # Cached pages show a member's name, and hide the notes of one who is suspended.
    shown_on = CachedPages(
        CATALOG,
        only_updates=True,
        except_columns=(
            "password",
            "last_login",
            "email",
            "first_name",
            "last_name",
            "date_joined",
            "is_active",
            "is_staff",
            "is_superuser",
            "wants_mail",
        ),
    )

    def get_absolute_url(self) -> str:
        return url_for("profile", self.username)

    @property
    def is_reachable(self) -> bool:
        return bool(self.email and self.is_active)

    @property
    def is_active_staff(self) -> bool:
        return self.is_staff and not self.suspended_at

    def require_good_standing(self) -> None:
        if self.suspended_at or not self.is_active:
            raise Refusal("Your account is suspended, so it cannot post.", status=403)


class Scope(models.TextChoices):
    ATTEST = "attest", "Post attestations"
    REPORT = "report", "Report issues"
    RERUN = "rerun", "Request reruns"
    SUBMIT = "submit", "Submit results"


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=71, unique=True, editable=False)
    scopes = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return self.name


class Decision(models.Model):
    """One entry in the log of what moderators decided. The database refuses to change it."""

    actor = models.ForeignKey(User, models.PROTECT, related_name="decisions")
    action = models.CharField(max_length=50)
    target_type = models.CharField(max_length=50)
    target_id = models.CharField(max_length=100)
    reason = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    # An admin decided a matter in which they had a stake.
    own_case = models.BooleanField(default=False)

    shown_on = NO_CACHED_PAGE

    class Meta:
        indexes = [models.Index(fields=["target_type", "target_id"])]

    def __str__(self) -> str:
        return f"{self.action} {self.target_type} {self.target_id}"


class Spending(models.Model):
    """One use of a rate-limited action. `accounts.limits` counts these."""

    user = models.ForeignKey(User, models.CASCADE, db_index=False)
    action = models.CharField(max_length=30)
    spent_at = models.DateTimeField(default=timezone.now)

    shown_on = NO_CACHED_PAGE

    class Meta:
        indexes = [models.Index(fields=["user", "action", "spent_at"])]

    def __str__(self) -> str:
        return self.action


class Mail(models.Model):
    """A message that waits to be sent. It is written with the change that it tells of, and deleted once sent."""

    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True)
    address = models.EmailField()
    subject = models.CharField(max_length=200)
    body = models.TextField()
    unsubscribe_url = models.CharField(max_length=500, blank=True)
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return self.subject


class Receipt(models.Model):
    """A form that was sent a moment ago, and its encrypted answer once it has one."""

    key = models.CharField(max_length=64, primary_key=True)
    browser = models.CharField(max_length=64, db_index=True)
    answer = models.BinaryField(null=True)
    expires_at = models.DateTimeField()

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return self.key
