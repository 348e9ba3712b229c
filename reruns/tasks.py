from celery import shared_task

from reruns import scheduling
from reruns.coverage.surveying import survey_changed_groups


@shared_task(name="reruns.sweep")
def sweep() -> None:
    scheduling.sweep()


@shared_task(name="reruns.fill_idle_runners")
def fill_idle_runners() -> None:
    scheduling.wake_idle_runners(fill=True)


@shared_task(name="reruns.survey")
def survey() -> None:
    # It ends before the next is due, so that a long backlog never takes more than one of the worker's threads.
    survey_changed_groups(seconds=10)
