"""Telling followers of a new record time. Only a new measurement brings one: a correction does not."""

from collections.abc import Collection

from runs.following import tell_followers
from runs.mail import body_with_standing
from runs.models import Follow, Run
from runs.publishing.standings import BeatenRun


def announce_record_times(beaten: Collection[BeatenRun]) -> None:
    """`beaten` is what `refresh_groups` returned."""
    if not (beaten and Follow.objects.exists()):
        return
    ids = [run_id for pair in beaten for run_id in pair]
    runs = {run.pk: run for run in Run.objects.whole().filter(pk__among=ids)}
    for old_id, new_id in beaten:
        old, new = runs[old_id], runs[new_id]
        news = f"{new.implementation} now leads with {new.figure}, ahead of {old.implementation} with {old.figure}."
        body = body_with_standing(news, notices=new.standing.notices, url=new.permalink)
        subject = f"New record: {new.group.operation} on {new.group.gpu}"
        tell_followers(run=old, subject=subject, body=body)
