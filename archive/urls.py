from django.urls import path

from archive import views

urlpatterns = [
    path("export", views.export_page, name="export"),
    path("export/latest.json", views.pointer, name="latest_export"),
    path("export/<str:name>", views.download, name="export_file"),
]
