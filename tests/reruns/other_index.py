"""Reruns that took place on another index."""

import json
from contextlib import contextmanager

from django.db import transaction

from kernelindex_kit.records.signed_result import parse_result
from reruns.results import measured_bundle
from reruns.runners import register_runner
from reruns.signed_results import result_rows
from runs.publishing.publish import publish


@contextmanager
def elsewhere():
    """What happens inside happened on another index. Afterwards this one has its runs, and the list has its rows."""
    rows = []
    with transaction.atomic():
        yield rows
        rows += json.loads(json.dumps(list(result_rows())))
        transaction.set_rollback(True)
    publish([measured_bundle(parse_result(row["signed"])) for row in rows], source="reruns")


def trust(runner, operator="peer"):
    return register_runner(name="peer", operator=operator, public_key=runner.public_key, hardware="")
