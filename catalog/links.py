"""Links that are more than a route: to a comparison, to a search, and to the addresses in a manifest."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote_plus
from uuid import UUID

from backplane.links import url_for
from kernelindex_kit.records.manifest import Manifest


def compare_query(run_ids: Iterable[UUID]) -> str:
    """The query that names these runs. The first is the baseline. An id needs no quoting."""
    return "&".join(f"run={run_id}" for run_id in run_ids)


def compare_url(run_ids: Iterable[UUID]) -> str:
    query = compare_query(run_ids)
    return f"{url_for('compare')}?{query}" if query else url_for("compare")


def search_url(text: str) -> str:
    return f"{url_for('search')}?q={quote_plus(text)}"


def is_web_address(text: str) -> bool:
    """Whether a manifest's text is safe to link to. It can be any text at all, `javascript:` included."""
    return text.startswith(("https://", "http://"))


def origins_of(manifest: Manifest[Any]) -> list[str]:
    """The web addresses at which a manifest says that its subject was published."""
    addresses = [origin["url"] for origin in manifest.metadata.get("sourceRefs", [])]
    return [address for address in addresses if is_web_address(address)]
