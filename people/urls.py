from django.urls import path

from people.views import account, follows, profile, unsubscribing

urlpatterns = [
    path("people/<str:username>", profile.profile, name="profile"),
    path("account", account.account, name="account"),
    path("account/tokens", account.new_token, name="create_token"),
    path("account/tokens/<int:pk>/revoke", account.revoke, name="revoke_token"),
    path("account/data.json", account.download, name="download_account"),
    path("account/delete", account.delete, name="delete_account"),
    path("account/mail", account.choose_mail, name="choose_mail"),
    path("follow/run/<str:reference>", follows.follow_run, name="follow_run"),
    path("follow/operation/<str:slug>", follows.follow_operation, name="follow_operation"),
    path("unfollow/<str:signed>", unsubscribing.unfollow, name="unfollow"),
    path("unsubscribe/<str:signed>", unsubscribing.unsubscribe, name="unsubscribe"),
]
