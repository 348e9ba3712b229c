from uuid import uuid7

import pytest

from runs.models import Run
from runs.publishing.publish import publish
from tests.records import make_bundle

pytestmark = pytest.mark.django_db


def test_an_import_cannot_close_a_ring_of_supersessions():
    a, b, c = uuid7(), uuid7(), uuid7()
    publish(make_bundle(str(own), id=own, superseded_by=newer) for own, newer in ((a, b), (b, c), (c, a)))
    assert dict(Run.objects.values_list("pk", "superseded_by")) == {a: b, b: c, c: None}
    assert Run.objects.get(standing__rank=1).pk == c
