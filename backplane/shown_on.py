"""How a model says which cached pages show its rows, and so go stale when one is written.

    class Note(models.Model):
        shown_on = CachedPages("run", key="run_id")

`backplane.stamp_triggers` turns each declaration into triggers, so a writer has nothing to remember.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error
from django.db.models import Model

from backplane.stamps import CATALOG

# Their models hold sessions, rights and sign-in details, which no anonymous page shows.
_LIBRARIES = ("django.", "allauth.")


@dataclass(frozen=True)
class CachedPages:
    """The pages that depend on the stamp of `scope`.

    On PostgreSQL, renewing a stamp waits for its scope's lock and then holds it. So keep out of the catalog's scope
    whatever is written often, or by a writer that does not take the catalog's lock first.
    """

    scope: str
    # A UUID column that is never null. With it, a row's scope is "<scope>:<its value>".
    key: str = ""
    # Columns that no cached page shows or filters by. Changing only these leaves the pages as they are.
    except_columns: tuple[str, ...] = ()
    # For each text column named, the values with which a row can be shown, such as {"state": ["approved"]}.
    only_if: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Pages reach a row only through other rows that refer to it, so adding or deleting one changes none of them.
    only_updates: bool = False
    # Many-to-many fields whose links are shown too. Any change to those makes every page stale.
    with_links: tuple[str, ...] = ()


EVERY_PAGE = CachedPages(CATALOG)
NO_CACHED_PAGE = None


def shown_models() -> Iterator[tuple[type[Model], CachedPages]]:
    """Each model that a cached page may read, with its declaration."""
    for model in apps.get_models():
        pages: CachedPages | None = getattr(model, "shown_on", NO_CACHED_PAGE)
        if pages is None:
            continue
        yield model, pages
        for field_name in pages.with_links:
            yield getattr(model, field_name).through, EVERY_PAGE


def check_declarations(**_: Any) -> list[CheckMessage]:
    """A system check, so that a new model cannot leave the question open."""
    return [
        Error(
            "This model does not say which cached pages show its rows.",
            hint="Set `shown_on` to EVERY_PAGE, PAGES_OF_ITS_RUN or NO_CACHED_PAGE. See backplane/shown_on.py.",
            obj=model,
            id="backplane.E001",
        )
        for model in apps.get_models()
        if not model.__module__.startswith(_LIBRARIES) and not hasattr(model, "shown_on")
    ]
