"""Bringing an index up to this release: its tables, their triggers, and all that the rules derive."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command

from attestations.rederiving import rederive_notes
from kernelindex.models import Rules
from kernelindex.schema import is_migrated
from reruns.coverage.surveying import recount_coverage
from reruns.rederiving import rederive_hardware
from runs.models import Operation
from runs.publishing.lock import catalog_lock
from runs.publishing.rederiving import (
    drop_unused_cards,
    recount_runs,
    rederive_cards,
    rederive_standings,
    rederive_titles,
)
from runs.publishing.rederiving_copies import rederive_keys, supersede_copies
from runs.search.rebuilding import rebuild_index

type Say = Callable[[str], object]

# In order: each step reads what those before it wrote.
_STEPS = {
    "titles and summaries": [rederive_titles],
    "cards": [rederive_cards, rederive_hardware],
    "ranks, levels and records": [rederive_keys, supersede_copies, rederive_standings],
    "counts": [recount_runs, drop_unused_cards],
    "what can be rerun": [recount_coverage],
    "notes": [rederive_notes],
    "the search index": [rebuild_index],
}
# The code that decides what is derived. When any of these files changes, `upgrade` derives everything again.
RULES = (
    "attestations/agreement.py",
    "attestations/markup.py",
    "kernelindex_kit/policy/*.py",
    "reruns/coverage/deriving.py",
    "reruns/obstacles.py",
    "runs/publishing/*.py",
    "runs/search/*.py",
)


def require_upgraded(say: Say) -> None:
    """A local index can be used before it has ever been served. A public one is upgraded only on purpose."""
    if is_migrated() and _is_derived():
        return
    if settings.PRODUCTION:
        raise CommandError("The database is not prepared for this release. Run `kernelindex prepare` first.")
    upgrade(say)


def upgrade(say: Say) -> None:
    """Repeating it changes nothing, and finishes one that was broken off."""
    call_command("migrate", verbosity=0, interactive=False)
    if _is_derived():
        return
    if Operation.objects.exists():
        say("This index was derived under other rules, so it is being derived again.")
        rederive(say)
    else:
        _store_rules_version()


def rederive(say: Say) -> None:
    """It sends no mail, and writes in short transactions, so the index can be served meanwhile."""
    for what, steps in _STEPS.items():
        say(f"Deriving {what}.")
        for step in steps:
            step()
    _store_rules_version()
    say("The index is up to date.")


@cache
def rules_version() -> str:
    """A digest of the code that decides what is stored, so that nobody has to remember to raise a number."""
    digest = hashlib.sha256()
    for pattern in RULES:
        for path in rule_files(pattern):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def rule_files(pattern: str) -> list[Path]:
    """A pattern starts with a package's name, since the kit lies in another folder in a checkout than in a wheel."""
    package, _, inside = pattern.partition("/")
    folder = Path(import_module(package).__path__[0])
    return sorted(folder.glob(inside))


def _is_derived() -> bool:
    return Rules.objects.filter(version=rules_version()).exists()


def _store_rules_version() -> None:
    with catalog_lock():
        Rules.objects.all().delete()
        Rules.objects.create(version=rules_version())
