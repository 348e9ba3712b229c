import pytest
from django.db import DataError, connection, transaction
from django.utils import timezone

from backplane import bulk
from kernelindex_kit.policy.notices import Notice, NoticeKind
from runs.models import Gpu, Spelling, Standing
from tests.records import make_run

pytestmark = pytest.mark.django_db


def test_update_gives_each_row_its_own_values_of_every_type():
    first, second, untouched = (make_run(name, ns) for name, ns in (("a", 1000), ("b", 2000), ("c", 3000)))
    notice = Notice(NoticeKind.REPEAT, 'A "label"', "{detail}", second.pk)
    rows = [
        {"run_id": first.pk, "rank": None, "notices": [notice], "set_record": False, "reproduced_at": None},
        {"run_id": second.pk, "rank": 7, "notices": [], "set_record": True, "reproduced_at": timezone.now()},
    ]
    bulk.update(Standing, rows)
    assert [Standing.objects.values(*row).get(run=row["run_id"]) for row in rows] == rows
    assert Standing.objects.get(run=untouched).rank == 3


def test_update_never_cuts_a_text_short():
    gpu = make_run().group.gpu
    row = {"slug": gpu.slug, "vendor": "x" * 201}
    if connection.vendor == "postgresql":
        with pytest.raises(DataError), transaction.atomic():
            bulk.update(Gpu, [row])
    else:
        bulk.update(Gpu, [row])
        assert Gpu.objects.get().vendor == row["vendor"]


def test_insert_takes_more_rows_than_one_statement_holds():
    rows = [{"form": f"form {number}", "word": f"100% word {number}"} for number in range(250)]
    Spelling.objects.all().delete()
    bulk.insert(Spelling, rows)
    assert list(Spelling.objects.order_by("pk").values("form", "word")) == rows
