import logging
from datetime import timedelta

from celery import shared_task
from django.conf import settings

from archive.downloads import downloadable_exports, is_due, store_export
from archive.models import Chore
from archive.syncing import sync

log = logging.getLogger(__name__)

# A job that fails, or whose worker dies, is tried again after this long.
LEASE = timedelta(hours=1)


@shared_task(name="archive.sync_due")
def sync_due() -> None:
    for source in settings.SYNC_SOURCES:
        chore = f"sync {source}"
        if not Chore.claim(chore, LEASE):
            continue
        done = sync(source=source)
        if done.problems:
            log.warning("The sync did not finish. %s", done)
        else:
            Chore.postpone(chore, timedelta(days=1))


@shared_task(name="archive.export_due")
def export_due() -> None:
    latest = downloadable_exports().first()
    if is_due(latest) and Chore.claim("export", LEASE):
        store_export()
        # This only ends the lease, since `is_due` decides when the next is made.
        Chore.postpone("export", timedelta())
