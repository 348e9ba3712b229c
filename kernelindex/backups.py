"""One file that holds a whole index: its database and, where the index generated it, its secret key."""

import gzip
import os
import shutil
import signal
import sqlite3
import subprocess
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError, connection

# Its name inside a backup. The database's dump is named "sqlite" or "postgresql".
_SECRET_KEY_MEMBER = "secret-key"


def back_up(target: Path) -> None:
    """Safe while the index runs. The file holds private data, so only its owner can read it."""
    if not target.parent.is_dir():
        raise CommandError(f"There is no folder {target.parent}.")
    if target.is_dir():
        raise CommandError(f"{target} is a folder. Name the file to write, such as {target / 'index.tar.gz'}.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        dump = Path(scratch, connection.vendor)
        _dump(dump)
        draft = Path(scratch, "backup")
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as archive:
            archive.add(dump, dump.name)
            if not os.environ.get("SECRET_KEY"):
                archive.add(settings.SECRET_KEY_FILE, _SECRET_KEY_MEMBER)
        draft.replace(target)


def _dump(file: Path) -> None:
    if connection.vendor == "postgresql":
        _run_postgres_program("pg_dump", "--format=custom", f"--file={file}")
        return
    with connection.cursor() as cursor:
        try:
            cursor.execute("VACUUM INTO %s", [str(file)])
        except OperationalError as error:
            raise CommandError(f"The database could not be copied into {file.parents[1]}: {error}") from None


def restore(backup: BinaryIO) -> None:
    if connection.introspection.table_names():
        raise CommandError("This index has data. Restore into a new data folder or a new, empty database.")
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        _unpack(backup, scratch)
        dump = Path(scratch, connection.vendor)
        if not dump.exists():
            raise CommandError(
                f"This is not a backup of {connection.display_name}. Use export and ingest to change database."
            )
        _load(dump)
        key = Path(scratch, _SECRET_KEY_MEMBER)
        if key.exists():
            key.replace(settings.SECRET_KEY_FILE)


def _load(dump: Path) -> None:
    if connection.vendor == "postgresql":
        _run_postgres_program("pg_restore", "--no-owner", "--no-privileges", "--single-transaction", str(dump))
        return
    with closing(sqlite3.connect(dump)) as dumped:
        dumped.backup(connection.connection)


def _unpack(backup: BinaryIO, folder: str) -> None:
    try:
        with gzip.open(backup) as content, tarfile.open(fileobj=content, mode="r|") as archive:
            archive.extractall(folder, filter="data")
            # The checksum is at the very end.
            content.read()
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise CommandError(f"This is not a whole backup: {error}") from None


def _run_postgres_program(program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise CommandError(f"Install {program}, of the server's version or a later one.")
    # It connects as `dbshell` would. The password goes by the environment, where `ps` does not show it.
    psql_command, credentials = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    _psql, *server_options, database_name = psql_command
    command = [program, *server_options, f"--dbname={database_name}", *arguments]
    environment = os.environ | (credentials or {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode < 0:
        raise CommandError(f"{program} was stopped: {signal.strsignal(-done.returncode)}.")
    if done.returncode:
        raise CommandError(done.stderr.strip())
