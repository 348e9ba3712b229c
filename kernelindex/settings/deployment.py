"""Where this index runs: its address, secrets, database, broker and mail."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs

from kernelindex_kit.broker.settings import broker_settings

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent.parent
_CHECKOUT = (PACKAGE_DIR.parent / "manage.py").exists()
# Holds templates/, docs/ and examples/, which a wheel carries inside the package.
CONTENT_DIR = PACKAGE_DIR.parent if _CHECKOUT else PACKAGE_DIR
_DEFAULT_DATA_DIR = CONTENT_DIR / "data" if _CHECKOUT else platformdirs.user_data_path("kernelindex")
DATA_DIR = Path(env.str("KERNELINDEX_DATA_DIR", "") or _DEFAULT_DATA_DIR).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

# `serve` leaves its address here, so that other commands print links to the right port.
ADDRESS_FILE = DATA_DIR / "address"
_LAST_URL = ADDRESS_FILE.read_text() if ADDRESS_FILE.exists() else ""
SITE_URL: str = (env.str("KERNELINDEX_URL", "") or _LAST_URL or "http://127.0.0.1:8000").rstrip("/")
_HOST = urlsplit(SITE_URL).hostname
LOOPBACK = ("127.0.0.1", "localhost", "::1")
PRODUCTION = _HOST not in LOOPBACK

DEBUG = False
LOG_LEVEL = env.str("KERNELINDEX_LOG_LEVEL", "INFO" if PRODUCTION else "WARNING").upper()
METRICS_TOKEN = env.str("KERNELINDEX_METRICS_TOKEN", "")
ALLOWED_HOSTS = [_HOST, "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [SITE_URL]
TRUSTED_PROXY_COUNT = env.int("KERNELINDEX_PROXY_COUNT", 1 if PRODUCTION else 0)
if SITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]


SECRET_KEY_FILE = DATA_DIR / "secret-key"


def _generated_secret(path: Path) -> str:
    if not path.exists():
        # A hard link appears whole or not at all, so processes that start together agree on one key. Its mode is 0600.
        with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text()


SECRET_KEY = env.str("SECRET_KEY", "") or _generated_secret(SECRET_KEY_FILE)

_database: dict[str, Any]
if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
    _database["OPTIONS"] = {
        "connect_timeout": 2,
        # Planning the joins of a page costs more than running them.
        "server_side_binding": True,
        "prepare_threshold": 2,
        # A merge join reads its second table from the start, however far along a list the page is.
        "options": "-c jit=off -c random_page_cost=1.1 -c enable_mergejoin=off",
        **_database.get("OPTIONS", {}),
    }
else:
    _database = {
        "ENGINE": "backplane.sqlite",
        "NAME": DATA_DIR / "index.sqlite3",
        "OPTIONS": {
            # A transaction takes the write lock as it begins, and waits out even a migration. Web processes wait less.
            "transaction_mode": "IMMEDIATE",
            "timeout": 300,
            # Each thread has a cache of its own, in front of the one that the system shares.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-512; PRAGMA journal_size_limit=67108864",
        },
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None}}
# Sign-in limits are counted here. In the database they are shared by all hosts and outlive Redis.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "backplane_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

BROKER_URL: str = env.str("REDIS_URL", "") or f"filesystem://{DATA_DIR / 'queue'}"
# Runners use the same broker settings, so the kit holds them. Django's Celery app reads them under a prefix.
for _name, _value in broker_settings(BROKER_URL).items():
    globals()[f"CELERY_{_name.upper()}"] = _value
CELERY_TASK_DEFAULT_QUEUE = "index"
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# Mail that is printed must not pass through the log, which takes the keys out of links.
CELERY_WORKER_REDIRECT_STDOUTS = False
_SECONDS_BETWEEN_TASKS = {
    "accounts.send_mail": 30,
    "accounts.tidy": 3600,
    "reruns.sweep": 15,
    "reruns.survey": 15,
    "reruns.fill_idle_runners": 60,
    "archive.sync_due": 600,
    "archive.export_due": 600,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in _SECONDS_BETWEEN_TASKS.items()
}
# Sources that are synced daily. None by default: an index touches no network unless asked to.
SYNC_SOURCES: list[str] = env.list("KERNELINDEX_SYNC", default=[])
# Where a download that was cut waits to be continued.
SYNC_DIR = DATA_DIR / "sync"

_MAIL_DOMAIN = _HOST if PRODUCTION else "localhost"
DEFAULT_FROM_EMAIL = env.str("KERNELINDEX_FROM_EMAIL", f"KernelIndex <index@{_MAIL_DOMAIN}>")
ADMIN_EMAIL = env.str("KERNELINDEX_ADMIN_EMAIL", f"admin@{_MAIL_DOMAIN}")
