"""The index's own Celery app: mail, sweeps and syncs. Runners have theirs in the kit."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")

app = Celery("kernelindex")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()
