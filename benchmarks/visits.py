"""The pages that a benchmark asks an index for, and the people whom it asks as."""

from dataclasses import dataclass

# The first visits of each kind warm every thread and its connection, and are not counted.
WARM_UP = 100
COUNTED = 200


@dataclass(frozen=True)
class Visits:
    # WARM_UP + COUNTED paths for each kind of page.
    paths_by_kind: dict[str, list[str]]
    # The ids of runs for the load tests, whose pages are not among those of the kind "run page".
    crowd_runs: list[str]
    admin_cookie: str
    member_cookies: list[str]
    member_tokens: list[str]
