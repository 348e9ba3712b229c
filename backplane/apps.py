from django.apps import AppConfig
from django.core import checks

from backplane import lookups
from backplane.shown_on import check_declarations


class BackplaneConfig(AppConfig):
    name = "backplane"

    def ready(self) -> None:
        lookups.register()
        checks.register(check_declarations, checks.Tags.models)
