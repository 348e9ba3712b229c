from django.urls import path

from submissions import views

urlpatterns = [
    path("submit", views.submit, name="submit"),
    path("submissions/<uuid:id>", views.submission_page, name="submission"),
    path("submissions/<uuid:id>/withdraw", views.withdraw, name="withdraw_submission"),
    path("submissions/<uuid:id>/files/<int:upload_id>", views.uploaded_file, name="uploaded_file"),
    path("runs/<str:reference>/correct", views.correct, name="correct_run"),
]
