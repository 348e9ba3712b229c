"""The real server, while its parts die, its clients stall and its database is locked."""

import hashlib
import re
import select
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import pytest

from kernelindex.errors import MOST_REQUEST_BYTES
from runs.starter import starter_bundles
from tests import loopback
from tests.servers import UPLOAD, Index, free_port, stalled, still_running, wait_for

pytestmark = pytest.mark.server

RUN = f"/runs/{starter_bundles()[0].run.digest}"
CROWD = 30
TYPED = "\nHalf an hour’s <b>typing</b>,\non two lines"
# It is larger than the buffers between the server and a client that does not read.
LARGE_EXPORT = """
import hashlib
from archive.models import Export, ExportPart
from django.utils import timezone
parts = [bytes([number]) * 2**17 for number in range(128)]
export = Export.objects.create(
    made_at=timezone.now(), sha256=hashlib.sha256(b"".join(parts)).hexdigest(), size=2**24, runs=0, stamp=0, takedowns=0
)
ExportPart.objects.bulk_create(ExportPart(export=export, content=part) for part in parts)
"""
TOKEN = """
from accounts.tokens import create_token
print(create_token(user=User.objects.get(username="admin"), name="test", scopes=["attest"]))
"""
HOLD_LOCKS = """
from runs.publishing.lock import catalog_lock
with catalog_lock():
    list(User.objects.select_for_update())
    print("held", flush=True)
    input()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, migrated_template):
    """One web process, so that every request meets the same threads."""
    with Index(tmp_path_factory.mktemp("site")) as index:
        index.copy_database_of(migrated_template)
        index.log.write_text(index.manage("prepare").stdout)
        index.shell(LARGE_EXPORT)
        yield index.start("--only", "web", "--processes", 1)


def assert_reading_goes_on(site):
    for path in ("/healthz", RUN, f"/api/v1{RUN}"):
        assert loopback.get(site.url + path, timeout=20).status_code == 200


@pytest.mark.one_setup
def test_stalled_downloads_hold_up_neither_pages_nor_another_download(site):
    export = loopback.get(f"{site.url}/export/latest.json").json()
    with stalled(site.port, f"GET {httpx.URL(export['url']).path} HTTP/1.1", CROWD):
        assert_reading_goes_on(site)
        assert hashlib.sha256(loopback.get(export["url"]).content).hexdigest() == export["sha256"]


@pytest.mark.one_setup
def test_stalled_uploads_hold_up_neither_pages_nor_posts(site):
    with stalled(site.port, UPLOAD, CROWD):
        assert_reading_goes_on(site)
        assert loopback.post(f"{site.url}/api/v1{RUN}/attestations", json={}, timeout=20).status_code == 401


@pytest.mark.one_setup
def test_stalled_uploads_cannot_fill_the_disk_and_give_their_room_back(site):
    def post(size):
        return loopback.post(f"{site.url}/api/v1{RUN}/attestations", content=bytes(size), timeout=20)

    head = f"POST /submit HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {MOST_REQUEST_BYTES}\r\n\r\n"
    with ExitStack() as clients:
        under_way = []

        def is_full():
            # If the post below overtakes the end of an upload, that upload is the one refused. Another takes its place.
            refused, _, _ = select.select(under_way, [], [], 0)
            for client in refused:
                under_way.remove(client)
            while len(under_way) < 8:
                client = clients.enter_context(socket.create_connection(("127.0.0.1", site.port), timeout=20))
                client.sendall(head.encode() + bytes(MOST_REQUEST_BYTES - 1))
                under_way.append(client)
            # Time for the server to read what is still in the sockets.
            time.sleep(0.5)
            return post(2**20).status_code == 503

        wait_for(is_full, 60)
        assert post(1000).status_code == 401
    wait_for(lambda: post(2**20).status_code == 401, 30)


@pytest.mark.one_setup
def test_a_chunked_upload_is_read_up_to_the_limit(site):
    def post(megabytes):
        pieces = (bytes(2**20) for _ in range(megabytes))
        return loopback.post(f"{site.url}/api/v1{RUN}/attestations", content=pieces, timeout=20)

    assert post(1).status_code == 401
    assert post(33).status_code == 413


@pytest.mark.one_setup
def test_an_upload_over_the_limit_is_refused_before_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site.port), timeout=20) as client:
        client.sendall(b"POST /submit HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 40000000\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.one_setup
def test_an_address_reaches_the_view_as_it_was_written(site):
    assert "größe" in loopback.get(f"{site.url}/search", params={"q": "größe"}, timeout=20).text
    assert loopback.get(f"{site.url}/runs/%FF%C3%B6", timeout=20).status_code == 404
    assert loopback.head(site.url + RUN, timeout=20).status_code == 200


@contextmanager
def locks_held(site):
    command = [*site.command, "shell", "--verbosity", "0", "--command", HOLD_LOCKS]
    with subprocess.Popen(command, env=site.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        try:
            yield
        finally:
            holder.communicate(b"\n")


def test_while_a_lock_is_held_reading_goes_on_and_every_post_is_handed_back(site):
    headers = {"Authorization": f"Bearer {site.shell(TOKEN)}"}

    def post(number):
        note = {"type": "environment_note", "body": f"Note {number}"}
        return client.post(f"/api/v1{RUN}/attestations", json=note, headers=headers)

    with httpx.Client(base_url=site.url, timeout=30) as client, ThreadPoolExecutor(CROWD) as pool, locks_held(site):
        posts = [pool.submit(post, number) for number in range(CROWD)]
        time.sleep(1)
        assert_reading_goes_on(site)
        assert not all(post.done() for post in posts)
        replies = [post.result() for post in posts]
    assert {(reply.status_code, reply.headers["Retry-After"], reply.json()["status"]) for reply in replies} == {
        (503, "5", 503)
    }
    assert site.shell("print(Note.objects.filter(body__startswith='Note').count())") == "0"


def test_a_form_that_meets_a_held_lock_keeps_its_text_and_can_be_sent_again(site, open_page):
    plain = open_page(site.url, java_script_enabled=False)
    plain.goto("/accounts/login/")
    plain.fill("[name=login]", "admin")
    plain.fill("[name=password]", site.admin_password)
    plain.press("[name=password]", "Enter")
    plain.wait_for_url(lambda url: "login" not in url)
    with_htmx = open_page(site.url, storage_state=plain.context.storage_state())
    for page in (plain, with_htmx):
        page.goto(RUN)
        page.get_by_text("Add a reproduction or note").click()
        page.locator("form[action*='notes/new'] [value=environment_note]").check()
        page.locator("form[action*='notes/new'] [name=body]").fill(TYPED)

    with locks_held(site):
        for page in (with_htmx, plain):
            page.locator("form[action*='notes/new'] button").first.click()
        with_htmx.get_by_text("still here").wait_for()
        plain.get_by_role("heading", name="Not sent yet").wait_for()
    assert with_htmx.locator("form[action*='notes/new'] [name=body]").input_value() == TYPED
    assert plain.get_by_label("Body").input_value() == TYPED
    plain.get_by_role("button", name="Send again").click()
    plain.locator("[id^=note-]").get_by_text("on two lines").first.wait_for()


@pytest.mark.one_setup
def test_a_second_serve_on_one_data_folder_is_refused_and_changes_nothing(site):
    second = site.spawn("serve", "--port", free_port())
    assert second.wait(60) == 1
    assert f"is already being served, at {site.url}" in site.log.read_text()
    assert (site.folder / "data/address").read_text() == site.url


@pytest.mark.one_setup
def test_an_index_without_an_address_is_not_opened_to_other_machines(index):
    refused = index.spawn("serve", "--host", "127.0.0.2", "--port", index.port)
    assert refused.wait(60) == 1
    assert "set KERNELINDEX_URL" in index.log.read_text()


@pytest.mark.usefixtures("migrated_index")
@pytest.mark.one_setup
def test_a_part_that_dies_is_started_again_ever_more_slowly_and_a_killed_serve_leaves_nothing(index):
    index.start()
    for name in ("worker", "worker", "kernelindex.web_server"):
        dead = wait_for(lambda name=name: index.part(name), 30)
        dead.kill()
        wait_for(lambda name=name, dead=dead: index.part(name) not in (None, dead), 30)
    assert re.findall(r"The worker process ended .* again in (\d+) s", index.log.read_text()) == ["1", "2"]
    assert wait_for(lambda: loopback.get(index.url + RUN)).status_code == 200

    everything = psutil.Process(index.process.pid).children(recursive=True)
    index.process.kill()
    wait_for(lambda: not still_running(everything), 20)
    assert loopback.get(index.start("--only", "web", "--processes", 1).url + RUN).status_code == 200


def test_loading_the_site_leaves_no_thread_or_connection_for_the_web_processes_to_share(index):
    script = (
        "import psutil, kernelindex.gateway; process = psutil.Process(); "
        "print(process.num_threads(), process.net_connections('all'), process.open_files())"
    )
    loaded = subprocess.run([sys.executable, "-c", script], env=index.env, capture_output=True, text=True, check=True)
    assert loaded.stdout == "1 [] []\n"
