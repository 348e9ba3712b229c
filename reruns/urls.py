from django.urls import path

from reruns import fleet_views, runner_api, supply_views, views
from reruns.coverage.views import coverage_page

urlpatterns = [
    path("reruns", views.overview, name="reruns"),
    path("reruns/sources/<source_slug>/<gpu_slug>", coverage_page, name="coverage"),
    path("runs/<uuid:run_id>/supply", supply_views.supply, name="supply_file"),
    path("reruns/<uuid:rerun_id>", views.rerun_page, name="rerun"),
    path("reruns/<uuid:rerun_id>/result.json", views.signed_result, name="signed_result"),
    path("reruns/<uuid:rerun_id>/withdraw", views.withdraw, name="withdraw_rerun_request"),
    path("runs/<uuid:run_id>/reruns", views.ask, name="request_rerun"),
    path("runs/<uuid:run_id>/reruns/status", views.poll, name="rerun_status"),
    path("join/<uuid:invitation_id>", fleet_views.invitation_page, name="invitation"),
    path("operators/<path:name>", fleet_views.operator_page, name="operator"),
    path("api/runner/invitation", runner_api.invitation, name="runner_invitation"),
    path("api/runner/enrolment", runner_api.enrolment, name="runner_enrolment"),
    path("api/runner/poll", runner_api.poll, name="runner_poll"),
    path("api/runner/heartbeat", runner_api.heartbeat, name="runner_heartbeat"),
    path("api/runner/results", runner_api.result, name="runner_result"),
    path("api/runner/jobs/<uuid:job>/claim", runner_api.claim, name="runner_claim"),
    path("api/runner/jobs/<uuid:job>/hand-back", runner_api.hand_back, name="runner_hand_back"),
    path("api/runner/jobs/<uuid:job>/failure", runner_api.failure, name="runner_failure"),
]
