"""Following and unfollowing, on a page and from a mail."""

from runs.following import follow, tell_followers
from runs.models import Follow
from tests.forms.cases.case import Case, case, fewer, form_on, signed_in
from tests.mailbox import link_in, mail_to
from tests.records import make_run, make_user


def wish_to_follow(browser, target):
    form = form_on(browser, target.get_absolute_url(), follow="1")
    return Case(form, "<h1>Sign in</h1>", lambda: list(browser.session.values()).count(form.action))


@case("follow/run/<str:reference>")
def follow_a_run_signed_out(browser):
    return wish_to_follow(browser, make_run())


@case("follow/operation/<str:slug>")
def follow_an_operation_signed_out(browser):
    return wish_to_follow(browser, make_run().group.operation)


@case("follow/run/<str:reference>")
def follow_a_run(browser):
    signed_in(browser)
    form = form_on(browser, make_run().get_absolute_url(), follow="1")
    return Case(form, ">Unfollow<", Follow.objects.count)


@case("follow/operation/<str:slug>")
def follow_an_operation(browser):
    signed_in(browser)
    form = form_on(browser, make_run().group.operation.get_absolute_url(), follow="1")
    return Case(form, ">Unfollow<", Follow.objects.count)


def unfollowed(browser, target):
    follow(user=signed_in(browser), target=target)
    form = form_on(browser, target.get_absolute_url(), unfollow="1")
    return Case(form, ">Follow<", fewer(Follow.objects))


@case("follow/run/<str:reference>")
def unfollow_a_run(browser):
    return unfollowed(browser, make_run())


@case("follow/operation/<str:slug>")
def unfollow_an_operation(browser):
    return unfollowed(browser, make_run().group.operation)


@case("unfollow/<str:signed>")
def unfollow_from_a_mail(browser):
    user, run = make_user("ada"), make_run()
    follow(user=user, target=run)
    tell_followers(run=run, subject="News", body="News")
    [message] = mail_to(user.email)
    form = form_on(browser, link_in(message, "/unfollow/"))
    return Case(form, "Unsubscribed", fewer(Follow.objects))
