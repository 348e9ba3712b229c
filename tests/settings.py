"""The real settings, in a scratch folder. DATABASE_URL and REDIS_URL choose the set-up, as they do for users.

Each parallel worker is a process that imports this anew, and so gets its own folder, database and keys in Redis.
"""

import atexit
import os
import shutil
import tempfile

os.environ["KERNELINDEX_DATA_DIR"] = tempfile.mkdtemp(prefix="kernelindex-tests-")
os.environ["KERNELINDEX_URL"] = "http://127.0.0.1:8000"
# Playwright keeps an event loop running on the thread that the tests query from.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
atexit.register(shutil.rmtree, os.environ["KERNELINDEX_DATA_DIR"], ignore_errors=True)

from kernelindex.settings import *  # noqa: F403
from kernelindex.settings import CELERY_BROKER_TRANSPORT_OPTIONS, DATA_DIR, DATABASES, STATIC_ROOT, STORAGES

_database = DATABASES["default"]
_database["CONN_MAX_AGE"] = 0
if "sqlite" in _database["ENGINE"]:
    # It is a file, since threads and other processes share it, but need not outlive a crash of the machine.
    _database["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
    _database["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    _database["TEST"] = {"NAME": f"test_{os.getpid()}"}
CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"] = f"test_{os.getpid()}:"

# Static files are served from where they are written, without `collectstatic`.
STATIC_ROOT.mkdir()
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
WHITENOISE_USE_FINDERS = True
# Otherwise every test client would begin by listing them all.
WHITENOISE_AUTOREFRESH = True

# The real hasher is slow on purpose.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
