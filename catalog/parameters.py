"""Query parameters. A page and its counterpart in the API check them with the same model."""

from typing import Annotated, Literal
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpRequest
from pydantic import BaseModel, Field, ValidationError

from backplane.paging import FIRST
from catalog.reads.runs import LevelSlug

ShortText = Annotated[str, Field(min_length=1, max_length=300)]
# See backplane.paging.
Place = Annotated[str, Field(max_length=2000, description="Where the page starts. `next` fills it in.")]

# The value of `license` that accepts any licence, but not the lack of one.
ANY_STATED_LICENSE = "stated"


class Paged(BaseModel):
    page: Place = FIRST


class OfFamily(Paged):
    family: ShortText | None = None


class OfProject(Paged):
    project: ShortText | None = None


class OnGpu(Paged):
    gpu: ShortText | None = None


class OfRevision(BaseModel):
    revision: ShortText | None = Field(None, description="The start of a digest. The default is the last one measured.")


class RankingFilters(Paged):
    baseline: UUID | None = Field(None, description="The ranked run that ratios are to. The default is the best.")
    evidence: LevelSlug | None = Field(None, description="The lowest level to show.")
    license: ShortText | None = Field(None, description="An implementation's licence, or “stated” for any.")
    code: Literal["held"] | None = Field(None, description="Only runs whose source code the index holds.")


class OperationQuery(RankingFilters):
    """The operation page's parameters. `page` is the ranking's place, and `groups` and `unranked` are other lists'."""

    # The group to show: by its comparison key, or else by its workload's digest, its GPU or both.
    cohort: ShortText | None = None
    workload: ShortText | None = None
    gpu: ShortText | None = None
    # The size to plot results against.
    axis: ShortText | None = None
    groups: Place = FIRST
    unranked: Place = FIRST
    # A run to open the group's lists at.
    at: UUID | None = None


def parse_query[Parameters: BaseModel](request: HttpRequest, model: type[Parameters]) -> Parameters:
    """A form sends a field that was left blank, so an empty parameter counts as absent. Of repeats, the last counts."""
    given = {name: value for name, value in request.GET.items() if value}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadRequest(f"The parameter “{first['loc'][0]}” is not valid. {first['msg']}.") from None
