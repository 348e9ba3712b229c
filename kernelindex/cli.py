"""The `kernelindex` command, which is also `python manage.py`."""

import gc
import os
import signal
import sqlite3
import sys
from importlib.metadata import version

import django
from django.core.management import CommandError, execute_from_command_line, get_commands, load_command_class
from django.db import OperationalError

# Their commands need a database that has been upgraded to this release.
_CATALOG_APPS = ("archive", "reruns", "runs")
_OWN_APPS = ("kernelindex", *_CATALOG_APPS)


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
    if sys.argv[1:] in (["--version"], ["version"]):
        print(f"kernelindex {version('kernelindex')}")
        return
    try:
        _run_command()
    except CommandError as error:
        sys.exit(str(error))
    except (OperationalError, sqlite3.OperationalError) as error:
        sys.exit(f"The database cannot be used: {error}")
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        sys.exit(f"Stopped: {error.strerror or error}{place}.")
    except KeyboardInterrupt:
        sys.exit(130)


def _run_command() -> None:
    django.setup()
    # At its defaults, Python's cycle collector takes a quarter of a bulk load.
    gc.set_threshold(50_000, 20)
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(_usage())
        return
    # Otherwise these would end a command without removing its temporary files, which can hold private data.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if get_commands().get(sys.argv[1]) in _CATALOG_APPS:
        _require_upgraded()
    execute_from_command_line(sys.argv)


def _usage() -> str:
    """Django's own list has no descriptions, and buries these among its forty."""
    lines = []
    for app in _OWN_APPS:
        names = sorted(name for name, owner in get_commands().items() if owner == app)
        for name in names:
            first_sentence, _, _ = load_command_class(app, name).help.partition(". ")
            lines.append(f"  {name:<16} {first_sentence.rstrip('.')}")
    more = "`kernelindex COMMAND --help` gives a command's options. `kernelindex help --commands` lists Django's too."
    return "\n".join(["usage: kernelindex COMMAND [options]", "", *lines, "", more])


def _require_upgraded() -> None:
    # Models can be imported only once Django is set up.
    from kernelindex.upgrading import require_upgraded

    require_upgraded(lambda line: print(line, file=sys.stderr))
