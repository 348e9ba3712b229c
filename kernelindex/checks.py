"""System checks that answer a mistake in the set-up with a sentence saying what to do."""

import os
from importlib.metadata import distributions
from typing import Any

from django.conf import settings
from django.core.checks import WARNING, CheckMessage, Error, register

REQUIRED = {
    "SECRET_KEY": "a long random string, the same on every host",
    "DATABASE_URL": "a PostgreSQL address such as postgres://user:password@host/kernelindex",
    "REDIS_URL": "a Redis address such as redis://:password@host/0",
    "EMAIL_URL": "an SMTP address such as smtp+tls://user:password@host:587",
}


@register()
def production_settings(**_: Any) -> list[CheckMessage]:
    return [
        Error(f"KERNELINDEX_URL is a public address, so set {name} to {what}.", id="kernelindex.E001")
        for name, what in REQUIRED.items()
        if settings.PRODUCTION and not os.environ.get(name)
    ]


@register()
def kit_installed_once(**_: Any) -> list[CheckMessage]:
    """Both distributions hold `kernelindex_kit`, so the one installed last has overwritten the other's files."""
    if not any(distributions(name="kernelindex-kit")):
        return []
    message = "kernelindex-kit is installed beside the site, which has its own copy of the kit."
    hint = "Run `pip uninstall kernelindex-kit`, then `pip install --force-reinstall --no-deps path/to/clone`."
    return [CheckMessage(WARNING, message, hint, id="kernelindex.W001")]
