"""API tokens: scoped, revocable, and stored only as a hash."""

import hashlib
import secrets
from collections.abc import Iterable

from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from accounts.models import ApiToken, Scope, User
from backplane.refusal import Refusal


def token_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(*, user: User, name: str, scopes: Iterable[str]) -> str:
    """The secret is returned here and nowhere else."""
    secret = f"ki_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=name, digest=token_digest(secret), scopes=sorted(scopes))
    return secret


def revoke_token(*, token: ApiToken) -> None:
    ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def revoke_tokens_of(*, user: User) -> None:
    user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())


class TokenAuth(HttpBearer):
    """`auth=TokenAuth(Scope.ATTEST)` on an API operation makes `request.user` the token's owner."""

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self.scope = scope

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        live = ApiToken.objects.filter(digest=token_digest(token), revoked_at=None, user__is_active=True)
        found = live.select_related("user").first()
        if not found:
            return None
        if self.scope not in found.scopes:
            raise Refusal(f"This token lacks the scope “{self.scope.value}”.", status=403)
        found.user.require_good_standing()
        ApiToken.objects.filter(pk=found.pk).update(last_used_at=timezone.now())
        request.user = found.user
        return found.user
