"""Lists in the API: some items, and the address of the rest."""

from functools import cache
from typing import Annotated, Any

from django.http import HttpRequest
from django.utils.http import urlencode
from pydantic import BaseModel, Field, create_model

from backplane.links import absolute
from backplane.paging import Page


class Limited(BaseModel):
    limit: Annotated[int, Field(ge=1, le=200, description="The most items in one reply.")] = 50


@cache
def list_of(row: Any) -> type[BaseModel]:
    """The reply's type. A generic model would get a name such as `Items_GpuRow_` in the OpenAPI document."""
    return create_model(
        f"{row.__name__.removesuffix('Row')}List",
        items=(list[row], ...),
        next=(str | None, Field(description="The address of the next page, if there is one.")),
    )


def page_reply(request: HttpRequest, page: Page[Any]) -> dict[str, object]:
    if not page.next:
        return {"items": page.items, "next": None}
    query = urlencode({**request.GET.dict(), "page": page.next})
    return {"items": page.items, "next": absolute(f"{request.path}?{query}")}
