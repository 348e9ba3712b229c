"""A run's code as one download. A file's digest fixes its text, so its licence goes beside it."""

import io
import re
import zipfile

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from backplane.refusal import Refusal
from backplane.stamps import cacheable
from kernelindex_kit.policy.code_terms import notice_of
from reruns.needed_files import NeededFile, distinct, needed_files
from runs.code_terms import terms_of_code
from runs.lookup import run_or_404
from runs.models import Artifact, Run

_UNVOUCHED = "The run's record names no digest for this file, so it may differ from the one that the run used.\n"


@require_safe
@cacheable
def code_archive(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    # Recorded inputs are data, and can be many megabytes. The run's page links to them.
    needed = [file for file in distinct(needed_files(run)) if file.role != "inputs"]
    state_of_code = next((file.state for file in needed if file.role == "source"), "not held")
    if state_of_code == "taken down":
        raise Refusal("This run's source code has been taken down.", status=410)
    if state_of_code == "not held":
        raise Http404("The index does not hold this run's source code.")

    name = run.implementation.slug
    disposition = content_disposition_header(as_attachment=True, filename=f"{name}.zip")
    headers = {"Content-Disposition": disposition or "attachment"}
    return HttpResponse(_zipped(name, _texts_by_path(run, needed)), content_type="application/zip", headers=headers)


def _texts_by_path(run: Run, needed: list[NeededFile]) -> dict[str, str]:
    held = Artifact.objects.held().in_bulk([file.digest for file in needed])
    texts = {}
    notices = [f"The code of {run.permalink}\n"]
    for file in needed:
        if file.digest not in held:
            continue
        path = f"{file.role}/{_plain_name(run, file)}"
        texts[path] = held[file.digest].text
        notice = notice_of(path, file.digest, file.provenance or terms_of_code(run, file.digest))
        notices.append(notice + _UNVOUCHED if file.is_attached else notice)
    return texts | {"NOTICE.txt": "\n".join(notices)}


def _plain_name(run: Run, file: NeededFile) -> str:
    """A stranger chose the name, so it must not lead out of its folder."""
    name = file.file_name
    if file.role == "source":
        name = run.implementation.manifest.spec["source"].get("fileName") or name
    return re.sub(r"[^\w.+-]", "_", name).strip(".") or "file"


def _zipped(folder: str, texts_by_path: dict[str, str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in texts_by_path.items():
            # Such an entry has a fixed date, so the same files always give the same bytes.
            entry = zipfile.ZipInfo(f"{folder}/{path}")
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return content.getvalue()
