import email
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer

import httpx
import pytest
from django.contrib.sessions.models import Session
from django.core.mail import mailers
from django.db import connection, transaction
from django.utils import timezone

from accounts.delivery import MOST_ATTEMPTS, send_due_mail
from accounts.mail import queue_mail
from accounts.models import Mail, Spending
from accounts.tasks import tidy
from kernelindex.settings.mail import mailer_for
from tests import loopback
from tests.records import PASSWORD, make_user
from tests.servers import free_port, wait_for


class Conversation(StreamRequestHandler):
    """Just enough SMTP. The name in a message's address says how it is treated."""

    REFUSALS = {b"gone": b"550 unknown", b"full": b"452 mailbox full", b"locked": b"530 sign in first"}

    def handle(self):
        self.wfile.write(b"220 test\r\n")
        name = b""
        for line in self.rfile:
            reply = b"250 ok"
            if line.upper().startswith(b"RCPT"):
                name = re.search(rb"<(\w+)@", line)[1]
                reply = self.REFUSALS.get(name, reply)
                if name == b"stalled":
                    continue
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.received.append(email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n"))))
                if name == b"slow":
                    continue
                if name == b"dropped":
                    return
            self.wfile.write(reply + b"\r\n")


@pytest.fixture
def smtp(settings):
    """Down until it is called. The call gives the list of messages received."""
    port = free_port()
    settings.MAILERS = {"default": mailer_for(f"smtp://127.0.0.1:{port}")}
    servers = []

    def start():
        servers.append(server := ThreadingTCPServer(("127.0.0.1", port), Conversation))
        server.received = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return server.received

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def smtp_options(settings):
    return settings.MAILERS["default"]["OPTIONS"]


@pytest.mark.parametrize(
    ("scheme", "use_tls", "use_ssl"), [("smtp", False, False), ("smtp+tls", True, False), ("smtp+ssl", False, True)]
)
def test_the_email_url_says_how_to_reach_the_server(settings, scheme, use_tls, use_ssl):
    settings.MAILERS = {"default": mailer_for(f"{scheme}://ada:p%40ss@127.0.0.1:2525")}
    server = mailers.default
    assert (server.host, server.port) == ("127.0.0.1", 2525)
    assert (server.username, server.password) == ("ada", "p@ss")
    assert (server.use_tls, server.use_ssl) == (use_tls, use_ssl)


def test_the_email_url_can_name_a_folder(user, settings, tmp_path):
    settings.MAILERS = {"default": mailer_for(f"filemail:///{tmp_path}")}
    queue_mail(user=user, subject="Hello", body="Hello")
    send_due_mail()
    [file] = tmp_path.iterdir()
    assert "Subject: [KernelIndex] Hello" in file.read_text()


def test_a_long_link_is_printed_whole(user, settings, tmp_path):
    settings.MAILERS = {"default": mailer_for(f"filemail:///{tmp_path}")}
    link = f"http://127.0.0.1/confirm?key={'k' * 200}"
    queue_mail(user=user, subject="8 µs " * 30, body=f"It took 8 µs:\n\n{link}")
    send_due_mail()
    [file] = tmp_path.iterdir()
    lines = file.read_text("utf-8").splitlines()
    assert link in lines
    assert max(len(line) for line in lines if "=?utf-8?" in line) <= 78


def test_with_smtp_down_signing_up_works_and_the_mail_goes_out_later(client, db, smtp):
    form = {"username": "grace", "email": "grace@example.org", "password1": PASSWORD}
    assert client.post("/accounts/signup/", form).status_code == 302
    for _ in range(MOST_ATTEMPTS + 1):
        send_due_mail()
    received = smtp()
    send_due_mail()
    send_due_mail()
    assert [message["To"] for message in received] == ["grace@example.org"]


TWO_MEMBERS = """
from django.test import Client
from attestations.notes import post_attestation

ada, grace = (User.objects.create_user(name, f"{name}@example.org") for name in ("ada", "grace"))
note = post_attestation(run=Run.objects.first(), author=ada, type="environment_note", body="A note")
(client := Client()).force_login(grace)
print(client.session.session_key, note.pk, note.run_id)
"""


@pytest.mark.usefixtures("migrated_index")
def test_a_real_index_takes_posts_with_smtp_and_redis_down_and_mails_afterwards(index, settings, smtp):
    index.env["EMAIL_URL"] = f"smtp://127.0.0.1:{smtp_options(settings)['port']}"
    session, note, run = index.start().shell(TWO_MEMBERS).split()
    with httpx.Client(base_url=index.url, cookies={"sessionid": session}, timeout=20) as grace:
        grace.get(f"/runs/{run}")

        def post(url, **form):
            assert grace.post(url, data={"csrfmiddlewaretoken": grace.cookies["csrftoken"], **form}).status_code == 302

        post(f"/notes/{note}/reply", body="First reply")
        wait_for(lambda: "Mail waits for the next sweep" in index.log.read_text())
        if index.redis:
            index.redis.stop()
        post(f"/notes/{note}/reply", body="Second reply")
        post(f"/runs/{run}/notes/new", type="environment_note", body="A later note")
        post(f"/runs/{run}/report", category="other", body="A report")
    page = loopback.get(f"{index.url}/runs/{run}").text
    assert all(words in page for words in ("First reply", "Second reply", "A later note"))

    if index.redis:
        wait_for(lambda: "did not take accounts.send_mail" in index.log.read_text())
        index.redis.start()
    received = smtp()
    wait_for(lambda: len(received) >= 2)
    told = [(message["To"], re.search(r"> (\w+) reply", message.get_payload())[1]) for message in received]
    assert told == [("ada@example.org", "First"), ("ada@example.org", "Second")]


def sweep():
    Mail.objects.update(due_at=timezone.now())
    send_due_mail()


@pytest.mark.parametrize(
    ("name", "attempts"), [("gone", 1), ("full", MOST_ATTEMPTS), ("locked", MOST_ATTEMPTS), ("dropped", MOST_ATTEMPTS)]
)
def test_a_refused_message_holds_up_no_other_and_is_tried_again_only_if_that_may_help(user, smtp, name, attempts):
    received = smtp()
    for each in (user, make_user(name), user):
        queue_mail(user=each, subject="Hello", body="Hello")
    for _ in range(attempts):
        assert Mail.objects.filter(user__username=name).exists()
        sweep()
        send_due_mail()
        assert [message["To"] for message in received].count(user.email) == 2
    assert not Mail.objects.exists()


def test_a_server_that_is_slow_to_answer_gets_a_message_once(db, smtp, settings):
    smtp_options(settings)["timeout"] = 1
    received = smtp()
    queue_mail(user=make_user("slow"), subject="Hello", body="Hello")
    for _ in range(3):
        sweep()
    assert (len(received), Mail.objects.count()) == (1, 0)


def test_a_message_that_a_stalled_server_was_never_given_waits(db, smtp, settings):
    smtp_options(settings)["timeout"] = 0.2
    smtp()
    queue_mail(user=make_user("stalled"), subject="Hello", body="Hello")
    sweep()
    assert Mail.objects.get().attempts == 0


def test_a_users_text_stays_text_in_mail(user, smtp):
    received = smtp()
    queue_mail(user=user, subject="µs\r\nBcc: x@example.org", body="<b>8 µs</b> &\x00\x1b[2J\nTo: y@example.org")
    send_due_mail()
    [message] = received
    assert (message["Bcc"], message.get_content_type()) == (None, "text/plain")
    assert message.get_payload(decode=True).decode().startswith("<b>8 µs</b> &[2J\r\nTo: y@example.org")
    assert re.fullmatch(r"<http://\S+/unsubscribe/\S+>", message["List-Unsubscribe"].strip())
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"


def test_a_change_that_is_rolled_back_sends_nothing(user):
    with transaction.atomic():
        queue_mail(user=user, subject="Hello", body="Hello")
        transaction.set_rollback(True)
    assert not Mail.objects.exists()


def test_workers_at_once_send_each_message_once(transactional_db, user, smtp):
    received = smtp()
    for number in range(20):
        queue_mail(user=user, subject=f"Number {number}", body="Hello")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: (send_due_mail(), connection.close()), range(4)))
    assert len(received) == len({message["Subject"] for message in received}) == 20


@pytest.mark.usefixtures("migrated_index")
@pytest.mark.one_setup
def test_by_default_a_working_link_is_printed_in_the_terminal(index):
    with httpx.Client(base_url=index.start().url, timeout=60) as visitor:
        visitor.get("/accounts/signup/")
        form = {"csrfmiddlewaretoken": visitor.cookies["csrftoken"], "next": "/account", "password1": PASSWORD}
        form |= {"username": "grace", "email": "grace@example.org"}
        assert "printed in the terminal" in visitor.post("/accounts/signup/", data=form, follow_redirects=True).text
        link = wait_for(lambda: re.search(r"^http\S+/confirm-email/\S+$", index.log.read_text(), re.M))[0]
        assert visitor.post(link, data=form).headers["Location"] == "/account"


def test_tidying_removes_only_what_has_expired(user):
    now = timezone.now()
    for key, hours in (("old", -2), ("new", 2)):
        Session.objects.create(session_key=key, expire_date=now + timedelta(hours=hours))
    Spending.objects.create(user=user, action="old", spent_at=now - timedelta(minutes=61))
    Spending.objects.create(user=user, action="new", spent_at=now - timedelta(minutes=59))
    tidy()
    assert [Session.objects.get().pk, Spending.objects.get().action] == ["new", "new"]
