"""The read API."""

from ninja import Router

from catalog.api import directories, groups, runs, search

router = Router()
for module in (runs, groups, directories, search):
    router.add_router("", module.router)
