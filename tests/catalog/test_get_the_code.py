import io
import zipfile

import pytest

from kernelindex_kit.policy.code_terms import provenance_under
from kernelindex_kit.policy.sources import GPU_MODE, known_source
from kernelindex_kit.records.artifact import File
from runs.models import Artifact
from runs.publishing.corrections import retract_run, take_down_artifact
from runs.publishing.publish import publish
from tests.archive.exported_runs import publish_submission
from tests.records import make_run
from tests.reruns.fleet import publish_claim
from tests.reruns.unreferenced import attach_reference, reference_file

CODE = "def custom_kernel(data):\r\n    return data\r\n"
LICENSE = "June 9 Researcher Reciprocity License v1.0"
FILE = File.of_code(
    "source", "main.py", CODE, provenance_under(known_source(GPU_MODE), "https://example.org/t.parquet")
)


@pytest.fixture
def fetched(db):
    run = publish_submission(1, CODE)
    publish([FILE])
    attach_reference(run, reference_file())
    return run


def unzipped(client, run):
    reply = client.get(f"/runs/{run.pk}/code.zip")
    assert reply.status_code == 200
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        return {name.partition("/")[2]: archive.read(name).decode() for name in archive.namelist()}


def test_the_page_leads_with_the_code_and_says_where_each_file_came_from(client, fetched):
    page = client.get(fetched.get_absolute_url()).text
    assert page.index("Get the code") < page.index("Primary measurement")
    section = page[page.index('id="source"') : page.index('id="reruns"')]
    for words in (LICENSE, "train AI models", 'href="https://example.org/spin.py"', "names no digest for it"):
        assert words in section
    assert "train AI models" in client.get(fetched.implementation.get_absolute_url()).text


def test_the_download_has_each_file_unchanged_and_its_licence_beside_it(client, fetched):
    files = unzipped(client, fetched)
    notice = files.pop("NOTICE.txt")
    assert files == {"source/main.py": CODE, "reference/reference.py": reference_file().text}
    for words in (LICENSE, "GPU Mode and the KernelBot dataset", "By the Example Lab.", FILE.digest):
        assert words in notice


def test_a_single_file_links_to_its_licence(client, fetched):
    link, relation = client.get(f"/artifacts/{FILE.digest}")["Link"].split("; ")
    assert relation == 'rel="license"'
    assert LICENSE in client.get(link.strip("<>")).text


def test_code_that_came_with_its_run_is_downloaded_on_its_sources_terms(client, db):
    assert "Licence: MIT" in unzipped(client, publish_claim(source="kernelbench"))["NOTICE.txt"]


def test_a_file_name_cannot_lead_out_of_the_archive(client, fetched):
    attach_reference(fetched, File.of_code("reference", "../../.bashrc", "x"))
    assert "reference/_.._.bashrc" in unzipped(client, fetched)


def test_there_is_no_download_of_code_that_is_absent_or_taken_down(client, fetched, admin):
    assert client.get(f"/runs/{make_run().pk}/code.zip").status_code == 404
    take_down_artifact(artifact=Artifact.objects.get(pk=FILE.digest), actor=admin, reason="Its author asked.")
    assert client.get(f"/runs/{fetched.pk}/code.zip").status_code == 410
    page = client.get(fetched.get_absolute_url()).text
    assert "Get the code" not in page
    assert "A moderator has taken down this run&#x27;s source code." in page


def test_the_page_and_the_api_name_every_reason(client, db, admin):
    run = publish_submission(1, CODE, gpu="AMD Instinct MI300X")
    retract_run(run=run, actor=admin, reason="Wrong units.")
    page = client.get(run.get_absolute_url()).text
    told = client.get(f"/api/v1/runs/{run.pk}/reruns").json()["whyNotRerunnable"]
    for reason in ("has been retracted", "does not hold this run", "has no reference code", "on an AMD card"):
        assert reason in page[page.index('id="reruns"') :]
        assert reason in told


def test_files_on_the_same_terms_share_one_notice(client, fetched):
    attach_reference(fetched, File.of_code("reference", "task.py", "# A task", FILE.provenance))
    assert client.get(fetched.get_absolute_url()).text.count("train AI models") == 1


def test_the_page_promises_a_reference_only_if_the_download_has_one(client, db):
    run = publish_submission(1, CODE)
    publish([FILE])
    assert "its reference and" not in client.get(run.get_absolute_url()).text
    attach_reference(run, reference_file())
    assert "its reference and" in client.get(run.get_absolute_url()).text
