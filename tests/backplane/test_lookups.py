from uuid import UUID

import pytest
from django.db.models import lookups
from django.db.models.fields.related_lookups import RelatedIn

from runs.models import Run, Standing
from tests.records import make_run

pytestmark = pytest.mark.django_db

# More than either database takes as separate parameters, however SQLite was built.
MANY = 260_000


def test_djangos_own_in_is_left_alone():
    assert Run._meta.get_field("digest").get_lookup("in") is lookups.In
    assert Run._meta.get_field("group").get_lookup("in") is RelatedIn


def test_among_finds_what_in_does():
    run, _ = make_run("a", 1000), make_run("b", 2000, size=8)
    cases = {
        "run__digest": {run.digest, 'it\'s "quoted", {odd} and 100% ünusual\\'},
        "run": [run.pk, None],
        "pk": [str(run.pk)],
        "group": {run.group_id: "a dict gives its keys"},
        "run__group__workload": (run.group.workload_id,),
    }
    for column, values in cases.items():
        assert list(Standing.objects.filter(**{f"{column}__among": values})) == [run.standing]
        assert Standing.objects.exclude(**{f"{column}__among": values}).get() != run.standing
    assert Standing.objects.filter(rank__among=[1, 7]).count() == 2
    assert Standing.objects.filter(rank__among=[7]).count() == 0


def test_among_takes_a_list_of_any_length():
    run = make_run()
    assert Run.objects.get(digest__among=[*map(str, range(MANY)), run.digest]) == run


def test_a_text_that_is_longer_than_its_column_is_not_cut_to_match():
    assert not Run.objects.filter(digest__among=[f"{make_run().digest}0"])


def test_an_empty_list_needs_no_query(django_assert_num_queries):
    with django_assert_num_queries(0):
        assert list(Run.objects.filter(pk__among=[])) == []


@pytest.mark.parametrize(
    "filters", [{"value__among": [0.1]}, {"digest__among": "abc"}, {"pk__among": Run.objects.filter(pk=UUID(int=1))}]
)
def test_among_refuses_what_it_would_get_wrong(filters):
    with pytest.raises(TypeError, match="__among"):
        Run.objects.filter(**filters)
