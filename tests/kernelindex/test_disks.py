"""Commands on a disk that takes no more, and commands that are told to stop."""

import resource
import signal
import subprocess

import pytest

from tests.servers import Index

pytestmark = pytest.mark.server

# It stops the backup when the database has been copied, and is about to be packed.
TERMINATED_MIDWAY = """
import os, signal, tarfile
from django.core.management import call_command
tarfile.open = lambda *args, **options: os.kill(os.getpid(), signal.SIGTERM)
call_command("backup", "{}")
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, migrated_template):
    with Index(tmp_path_factory.mktemp("prepared")) as index:
        index.copy_database_of(migrated_template)
        index.manage("prepare")
        yield index


def complaint(index, *arguments, most_bytes=resource.RLIM_INFINITY):
    """What a command that fails says, when no file of its own can grow past `most_bytes`."""
    done = subprocess.run(
        [*index.command, *map(str, arguments)],
        env=index.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_full_disk_is_not_blamed_on_the_backup(prepared, index, tmp_path):
    prepared.manage("backup", backup := tmp_path / "backup.tar.gz")
    assert complaint(index, "restore", backup, most_bytes=50_000) == "Stopped: File too large.\n"
    index.manage("restore", backup)


def test_a_backup_that_does_not_fit_leaves_nothing(prepared, tmp_path):
    said = complaint(prepared, "backup", tmp_path / "backup.tar.gz", most_bytes=50_000)
    if "DATABASE_URL" in prepared.env:
        assert "pg_dump was stopped: File size limit exceeded." in said
    else:
        assert f"The database could not be copied into {tmp_path}: " in said
    assert list(tmp_path.iterdir()) == []


def test_a_backup_to_a_folder_asks_for_a_file(prepared, tmp_path):
    assert f"{tmp_path} is a folder" in complaint(prepared, "backup", tmp_path)


def test_a_data_folder_that_cannot_be_written_is_named(index, tmp_path):
    (tmp_path / "file").touch()
    index.env["KERNELINDEX_DATA_DIR"] = str(tmp_path / "file/data")
    assert complaint(index, "serve") == f"Stopped: Not a directory ({tmp_path}/file/data).\n"


def test_a_backup_that_is_terminated_leaves_no_copy_of_the_database(prepared, tmp_path):
    code = TERMINATED_MIDWAY.format(tmp_path / "backup.tar.gz")
    assert prepared.manage("shell", "--command", code, check=False).returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
