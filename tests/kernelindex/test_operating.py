import json
import logging
import os
import re
import secrets
import stat
import subprocess
import sys

import httpx
import psutil
import pytest
import yaml
from django.core.management import call_command
from django.db import OperationalError, connection
from django.test import Client
from django.urls import get_resolver
from django.utils.module_loading import import_string

from runs.starter import starter_bundles
from tests import loopback
from tests.installing import uv
from tests.records import PASSWORD
from tests.servers import ROOT, Index, still_running, stop, wait_for

RUN = f"/runs/{starter_bundles()[0].run.digest}"
PUBLIC = {
    "KERNELINDEX_URL": "https://index.example.org",
    "SECRET_KEY": secrets.token_urlsafe(50),
    "EMAIL_URL": "smtp://127.0.0.1:1",
    "KERNELINDEX_METRICS_TOKEN": "metrics-token",
}


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.one_setup
def test_a_public_start_names_each_missing_setting(index):
    index.env = {
        "KERNELINDEX_DATA_DIR": index.env["KERNELINDEX_DATA_DIR"],
        "KERNELINDEX_URL": PUBLIC["KERNELINDEX_URL"],
    }
    refused = index.manage("serve", check=False)
    assert refused.returncode
    assert all(f"set {name} to" in refused.stderr for name in ("SECRET_KEY", "DATABASE_URL", "REDIS_URL", "EMAIL_URL"))


@pytest.mark.one_setup
def test_the_deployment_check_is_clean(index):
    index.env = {"DATABASE_URL": "postgres://127.0.0.1:1/x", "REDIS_URL": "redis://127.0.0.1:1"} | index.env | PUBLIC
    assert "no issues (0 silenced)" in index.manage("check", "--deploy").stdout


@pytest.mark.one_setup
def test_serve_starts_everything_from_nothing_and_stops_everything(index, tmp_path_factory):
    index.start()
    assert loopback.get(index.url + RUN).status_code == 200
    assert len(index.admin_password) >= 16
    assert stat.S_IMODE((index.folder / "data/secret-key").stat().st_mode) == 0o600
    with Index(tmp_path_factory.mktemp("other")) as other:
        assert "Choose another with --port" in other.manage("serve", "--port", index.port, check=False).stderr
    children = psutil.Process(index.process.pid).children(recursive=True)
    assert len(children) >= 4
    stop(index.process)
    assert index.process.returncode == 0
    wait_for(lambda: not still_running(children), seconds=10)
    assert "password" not in index.manage("prepare").stdout


def test_the_commands_of_the_compose_file_run_an_index(index):
    """With PostgreSQL and Redis it runs as a public index does; otherwise as a local one, in the same four parts."""
    public = bool(index.redis and "DATABASE_URL" in index.env)
    index.env |= PUBLIC if public else {"KERNELINDEX_METRICS_TOKEN": "metrics-token"}
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    index.manage(*services["prepare"]["command"])
    parts = [index.spawn(*services[name]["command"]) for name in ("worker", "scheduler")]
    parts.append(index.spawn(*services["web"]["command"], "--host", "127.0.0.1", "--port", index.port))
    wait_for(lambda: loopback.get(f"{index.url}/readyz").status_code == 200)
    with httpx.Client(base_url=index.url, headers={"X-Forwarded-Proto": "https"}, timeout=60) as client:
        page = client.get(RUN, headers={"X-Request-ID": "from-the-proxy"})
        assert (page.status_code, page.headers["X-Request-ID"]) == (200, "from-the-proxy")
        assert client.get("/metrics").status_code == 403
        metrics = client.get("/metrics", headers={"Authorization": "Bearer metrics-token"}).text
    assert 'kernelindex_request_seconds_count{route="/runs/<reference>",status="200"} 1.0' in metrics
    assert [part.poll() for part in parts] == [None] * 3
    if public:
        line = next(line for line in index.log.read_text().splitlines() if "from-the-proxy" in line)
        assert json.loads(line).items() >= {"path": RUN, "status": 200, "level": "INFO"}.items()


def test_compose_builds_no_image_twice_and_restores_before_it_prepares():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    built = [service.get("image", name) for name, service in services.items() if "build" in service]
    assert len(built) == len(set(built))
    assert list(services["restore"]["depends_on"]) == ["postgres"]
    assert services["restore"]["profiles"]


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_a_probe_may_name_the_host_by_any_address(db, client, settings, path):
    settings.METRICS_TOKEN = "metrics-token"
    headers = {"Host": "web-1.internal:8000", "Authorization": "Bearer metrics-token"}
    assert client.get(path, headers=headers).status_code == 200
    assert client.get("/operations", headers=headers).status_code == 400


def test_without_a_token_metrics_are_only_for_this_machine(db, client):
    assert client.get("/metrics").status_code == 200
    assert client.get("/metrics", REMOTE_ADDR="192.0.2.7", headers={"Host": "localhost"}).status_code == 403
    assert client.get("/metrics", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 403


def test_too_high_a_proxy_count_is_logged_and_sign_in_works(client, user, settings, caplog):
    settings.TRUSTED_PROXY_COUNT = settings.ALLAUTH_TRUSTED_PROXY_COUNT = 3
    form = {"login": user.username, "password": PASSWORD}
    assert client.post("/accounts/login/", form, headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 302
    assert "KERNELINDEX_PROXY_COUNT is 3" in caplog.text


def keyed_addresses(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).strip("^$")
        if hasattr(pattern, "url_patterns"):
            yield from keyed_addresses(pattern.url_patterns, route)
        elif re.search(r"<(\w+:)?(signed|token)>|\(\?P<key>", route):
            yield re.sub(r"\(\?P<.*\)|<[^>]*>", "s3cret-s3cret", route)


@pytest.mark.parametrize("form", ["plain", "json"])
def test_no_key_of_a_mailed_link_is_logged(db, settings, caplog, form):
    addresses = list(keyed_addresses(get_resolver().url_patterns))
    assert len(addresses) >= 4
    caplog.set_level(logging.INFO)
    caplog.handler.setFormatter(import_string(settings.LOGGING["formatters"][form].get("class", "logging.Formatter"))())
    client = Client(enforce_csrf_checks=True)
    for address in addresses:
        client.get(address)
        client.get(f"{address}/mistyped")
        client.post(address)
    assert caplog.text.count("POST /") == len(addresses)
    assert "s3cret" not in caplog.text


@pytest.mark.usefixtures("migrated_index")
def test_a_backup_restores_into_a_new_index_and_never_over_one(index, tmp_path_factory):
    index.manage("prepare")
    backup = index.folder / "backup.tar.gz"
    index.manage("backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "This index has data" in index.manage("restore", backup, check=False).stderr
    contents = "print(settings.SECRET_KEY, User.objects.get().password, sorted(Standing.objects.values_list()))"
    contents = f"from django.conf import settings; {contents}"
    with Index(tmp_path_factory.mktemp("restored")) as restored:
        (cut := restored.folder / "cut").write_bytes(backup.read_bytes()[:5000])
        assert "not a whole backup" in restored.manage("restore", cut, check=False).stderr
        restore = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["restore"]["command"]
        subprocess.run([*restored.command, *restore], env=restored.env, input=backup.read_bytes(), check=True)
        assert restored.shell(contents) == index.shell(contents)
        assert "are permanent" in restored.manage("shell", "-c", "Run.objects.update(text='')", check=False).stderr
        stamp = "Stamp.objects.get(scope='catalog').value"
        assert restored.shell(f"old = {stamp}; Project.objects.update(name='New'); print({stamp} != old)") == "True"


@pytest.mark.parametrize("path", [RUN, "/api/v1" + RUN, "/readyz"])
def test_pages_answer_503_while_the_database_is_away(db, client, path):
    def away(*_):
        raise OperationalError("connection refused")

    client.raise_request_exception = False
    with connection.execute_wrapper(away):
        response = client.get(path)
        assert (response.status_code, response["Retry-After"]) == (503, "5")
        assert client.get("/healthz").status_code == 200


def test_a_form_comes_back_without_its_password_or_a_new_token_while_the_database_is_away(db):
    def away(*_):
        raise OperationalError("connection refused")

    client = Client(raise_request_exception=False)
    form = {"username": "ada", "email": "ada@example.org", "password1": "a long pass phrase"}
    with connection.execute_wrapper(away):
        response = client.post("/accounts/signup/", form)
    assert response.status_code == 503
    assert 'value="ada@example.org"' in response.text
    assert 'type="password" name="password1"' in response.text
    assert "pass phrase" not in response.text
    assert "csrfmiddlewaretoken" not in response.text


@pytest.mark.installs
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout_it_serves_styled_pages(tmp_path, origin):
    if origin == "wheel":
        uv("build", "--python", sys.executable, "--wheel", "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", "--constraint", ROOT / "requirements.txt", package)
    environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with Index(tmp_path, command=[tmp_path / "venv/bin/kernelindex"], environ=environ) as index:
        index.start()
        stylesheets = re.findall(r'rel="stylesheet" href="([^"]+)"', loopback.get(index.url + RUN).text)
        styles = "".join(loopback.get(index.url + path).raise_for_status().text for path in stylesheets)
        assert ".run-result" in styles
        assert loopback.get(f"{index.url}/docs/records").status_code == 200
