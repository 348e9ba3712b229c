"""What the apps above `runs` must bring into line with a correction, in its transaction.

A run is retracted from the admin, from a report, by its submitter, with its submission or by an import.
Each of those comes through here, so none can leave a report or a rerun behind.
"""

from collections.abc import Collection

from django.utils.module_loading import import_string

from runs.models import Run


def settle_reports(run: Run, *, reason: str) -> None:
    """Call it when `run` has been retracted or reinstated."""
    import_string("attestations.triage.follow_correction")(run, reason=reason)


def cancel_reruns() -> None:
    """Call it once after runs have been retracted or superseded. It looks through all open reruns."""
    import_string("reruns.requesting.cancel_needless_reruns")()


def cancel_reruns_of_manifests(role: str, digests: Collection[str]) -> None:
    """Call it when a file of this role has come into use for each of these manifests."""
    import_string("reruns.attaching.cancel_open_reruns")(role, digests)
