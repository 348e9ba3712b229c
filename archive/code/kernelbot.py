"""GPU MODE's submissions, from the Parquet files of its data set.

The files come to several gigabytes. Each is downloaded to disk, read a few rows at a time, and deleted.
"""

import fcntl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.utils.module_loading import import_string

from archive.code.hub import DataSet, Listed
from archive.code.keeping import Fetched
from archive.code.missing import MissingFile, implementations_lacking_code, missing_files, take_missing
from kernelindex_kit.policy.code_terms import provenance_under
from kernelindex_kit.policy.sources import GPU_MODE, known_source
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.files import write_whole

TERMS = known_source(GPU_MODE)
REVISION = "main"
FILES_KEPT_AT_ONCE = 100


def fetch_kernelbot_code(address: str, done: Fetched, *, replace: bool) -> None:
    """It attaches nothing, so there is nothing to `replace`."""
    missing = missing_files(GPU_MODE)
    if not missing:
        return
    # The digest that a submission's row had, by the submission's revision.
    unfit: dict[str, str] = {}
    with closing(DataSet(address)) as data_set, _own_folder() as folder:
        tables = [file for file in data_set.files(REVISION) if file["path"].endswith(".parquet")]
        if not tables:
            raise RecordError(f"{address} lists no Parquet file")
        _forget_other_tables(folder, tables)
        # The largest repeat the rows of others, and so may not be needed.
        for table in sorted(tables, key=lambda table: table["size"]):
            searched = folder / f"{table['oid']}.searched"
            if missing.keys() <= _digests_in(searched):
                continue
            download = folder / f"{table['oid']}.part"
            data_set.download(REVISION, table, download)
            unfit |= _keep_what_is_missing(download, table, missing, done)
            write_whole(searched, "\n".join(missing))
            download.unlink()
    for revision, digest in _digests_by_revision().items():
        if revision in unfit:
            done.refuse(revision, f"its code is {unfit[revision]}, not {digest}")


def _keep_what_is_missing(
    download: Path, table: Listed, missing: dict[str, MissingFile], done: Fetched
) -> dict[str, str]:
    """Takes what it finds out of `missing`. Returns the digests of wanted submissions whose code is another."""
    # pyarrow takes much memory, and the web processes import this module.
    submissions_in = import_string("archive.code.parquet.submissions_in")
    provenance = provenance_under(TERMS, f"{TERMS.url}/blob/{REVISION}/{table['path']}")
    wanted_revisions = _digests_by_revision()
    found: list[File] = []
    unfit = {}
    try:
        for submission, code in submissions_in(download):
            revision = f"submission-{submission}"
            digest = text_digest(code)
            if digest not in missing and wanted_revisions.get(revision) not in missing:
                continue
            files = take_missing(code, missing, provenance)
            if not files:
                unfit[revision] = digest
            found += files
            if len(found) >= FILES_KEPT_AT_ONCE:
                done.keep_sources(found)
                found = []
    except RecordError as error:
        done.refuse(table["path"], error)
    done.keep_sources(found)
    return unfit


def _digests_by_revision() -> dict[str, str]:
    """An export gives a submission's id as its revision, such as “submission-555004”."""
    return dict(implementations_lacking_code(GPU_MODE).values_list("revision", "source_digest"))


@contextmanager
def _own_folder() -> Iterator[Path]:
    """It holds the download that was cut, and for each table the digests that it was found not to hold."""
    folder = settings.SYNC_DIR / "gpumode-code"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RecordError("another sync is fetching it now") from None
        yield folder


def _forget_other_tables(folder: Path, tables: list[Listed]) -> None:
    """A table that has changed has another id, so its old part is never continued."""
    ids = {table["oid"] for table in tables}
    for path in [*folder.glob("*.part"), *folder.glob("*.searched")]:
        if path.stem not in ids:
            path.unlink()


def _digests_in(searched: Path) -> set[str]:
    return set(searched.read_text().split()) if searched.exists() else set()
