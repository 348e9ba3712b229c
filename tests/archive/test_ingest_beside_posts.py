from concurrent.futures import ThreadPoolExecutor

import pytest

from runs.starter import starter_bundles
from tests import loopback
from tests.servers import Index, embedded_environ

WRITERS = 8
TOKENS = """
from accounts.tokens import create_token
for n in range(40):
    print(create_token(user=User.objects.create_user(f"writer{n}"), name="test", scopes=["attest"]))
"""


@pytest.mark.one_setup
@pytest.mark.server
@pytest.mark.timed
def test_on_sqlite_eight_writers_during_a_full_ingest_all_get_through(tmp_path, export_file):
    """A post that has waited for a few seconds is handed back, so a crowded machine would fail it."""
    with Index(tmp_path, environ=embedded_environ()) as index:
        index.start()
        tokens = index.shell(TOKENS).split()
        url = f"{index.url}/api/v1/runs/{starter_bundles()[0].run.digest}/attestations"
        ingest = index.spawn("ingest", export_file)

        def write(own_tokens):
            statuses = []
            for n, token in enumerate(own_tokens * 20):
                if ingest.poll() is not None:
                    break
                note = {"type": "environment_note", "body": f"Note {n}"}
                reply = loopback.post(url, json=note, headers={"Authorization": f"Bearer {token}"})
                statuses.append(reply.status_code)
            return statuses

        with ThreadPoolExecutor(WRITERS) as pool:
            statuses = [s for own in pool.map(write, (tokens[n::WRITERS] for n in range(WRITERS))) for s in own]
        assert ingest.wait() == 0
        assert set(statuses) == {201}
        assert index.shell("print(Note.objects.count(), Run.objects.count())") == f"{len(statuses)} 7865"
        assert "locked" not in index.log.read_text()
