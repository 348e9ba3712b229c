from django.urls import path

from submissions.views import correcting, submitting

urlpatterns = [
    path("submit", submitting.submit, name="submit"),
    path("submissions/<uuid:id>", submitting.submission_page, name="submission"),
    path("submissions/<uuid:id>/withdraw", submitting.withdraw, name="withdraw_submission"),
    path("submissions/<uuid:id>/files/<int:upload_id>", submitting.uploaded_file, name="uploaded_file"),
    path("runs/<str:reference>/correct", correcting.correct, name="correct_run"),
]
