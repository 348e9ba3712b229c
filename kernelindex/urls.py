from django.contrib import admin
from django.urls import include, path

from kernelindex import health, metrics
from kernelindex.api import api

urlpatterns = [
    # Patterns are tried in order, so the busiest come first.
    path("api/v1/", api.urls),
    path("", include("catalog.urls")),
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
    path("metrics", metrics.metrics, name="metrics"),
    path("", include("attestations.urls")),
    path("", include("reruns.urls")),
    path("", include("submissions.urls")),
    path("", include("archive.urls")),
    path("", include("people.urls")),
    path("accounts/", include("accounts.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "kernelindex.errors.bad_request"
handler403 = "kernelindex.errors.forbidden"
handler404 = "kernelindex.missing.redirect_or_not_found"
handler500 = "kernelindex.errors.server_error"
