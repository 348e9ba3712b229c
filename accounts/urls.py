from django.urls import include, path

from accounts import views

urlpatterns = [
    # It comes first, and so replaces allauth's own page at this address.
    path("confirm-email/", views.await_confirmation, name="await_confirmation"),
    path("", include("allauth.account.urls")),
    path("2fa/", include("allauth.mfa.urls")),
    path("3rdparty/", include("allauth.socialaccount.urls")),
    path("", include("allauth.socialaccount.providers.github.urls")),
]
