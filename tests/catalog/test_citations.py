import re

import pytest
from django.utils import timezone

from runs.publishing.corrections import retract_run
from tests.records import make_run

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("extension", ["bib", "ris", "json"])
def test_a_citation_has_permalink_digest_gpu_and_dates_and_states_a_retraction(client, starter, admin, extension):
    url = f"{starter.get_absolute_url()}/cite.{extension}"
    citation = client.get(url).text
    assert all(fact in citation for fact in (starter.permalink, starter.digest, "H100 80GB HBM3", "2026-03-05"))
    assert "height = 128, width = 128, fp32." in citation
    assert re.search("{0.year}\\D+0?{0.month}\\D+0?{0.day}".format(timezone.now()), citation)
    assert "Retracted" not in citation
    retract_run(run=starter, actor=admin, reason="Wrong card")
    assert re.search(r"retracted on [\d-]+\. Reason: Wrong card", client.get(url).text)


def test_braces_and_line_breaks_in_a_name_stay_text(client):
    name = "x}, url = {evil\r\nER  - \n@misc{ \\input 100%"
    url = make_run(name, author=name).get_absolute_url()
    bibtex = client.get(f"{url}/cite.bib").text
    assert bibtex.count("{") == bibtex.count("}")
    assert (len(bibtex.splitlines()), bibtex.count("@misc"), bibtex.count("\\input")) == (10, 1, 0)
    assert len(re.findall("^ER  - ", client.get(f"{url}/cite.ris").text, re.M)) == 1
    assert client.get(f"{url}/cite.json").json()[0]["author"] == [{"literal": " ".join(name.split())}]
