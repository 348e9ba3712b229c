from uuid import UUID

import pytest

from accounts.models import Mail
from backplane.refusal import Refusal
from runs.following import follow
from runs.models import Run
from runs.publishing.corrections import reinstate_run, retract_run
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_run
from tests.attestations.moderating import decide
from tests.records import make_bundle, make_run
from tests.runs.standings import ranks_of

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("other", [{"operation": "Another norm"}, {"size": 8}])
def test_a_run_of_something_else_supersedes_nothing(other):
    run = make_run()
    with pytest.raises(Refusal, match="same operation and workload"):
        supersede_run(run=run, by=make_run("another", **other))
    assert ranks_of(run) == [1]


def test_a_supersession_lapses_while_the_successor_is_retracted(client, admin):
    old, new = make_run("old"), make_run("new", gpu="NVIDIA H200")
    supersede_run(run=old, by=new)
    retract_run(run=new, actor=admin, reason="Wrong card")
    assert ranks_of(old, new) == [1, None]
    assert client.get(f"/api/v1/runs/{old.pk}").json()["lifecycle"]["supersededBy"] is None
    reinstate_run(run=new, actor=admin, reason="It was right")
    assert ranks_of(old, new) == [None, 1]


def test_a_retracted_successor_can_be_replaced_but_supersedes_nothing_itself(admin):
    old, wrong, right = make_run("old", 1), make_run("wrong", 2), make_run("right", 3)
    supersede_run(run=old, by=wrong)
    retract_run(run=wrong, actor=admin, reason="Wrong")
    with pytest.raises(Refusal, match="neither retracted"):
        supersede_run(run=right, by=wrong)
    supersede_run(run=old, by=right)
    assert ranks_of(old, wrong, right) == [None, None, 1]


def test_a_moderator_can_lift_a_supersession(client, admin):
    old = make_run("old", 1)
    supersede_run(run=old, by=make_run("new", 2))
    client.force_login(admin)
    decide(client, "lift-supersession", old)
    assert ranks_of(old) == [1]


def test_an_import_cannot_close_a_ring():
    ids = [UUID(f"01a00000-0000-7000-8000-00000000000{n}") for n in range(3)]
    publish([make_bundle(f"kernel {n}", id=ids[n], superseded_by=ids[(n + 1) % 3]) for n in range(3)])
    assert ranks_of(*Run.objects.order_by("pk")) == [None, None, 1]


def test_a_reinstatement_is_not_announced_as_a_new_record(user, admin):
    slow, fast = make_run("slow", 200), make_run("fast", 100, observed="2026-06-02T00:00:00Z")
    retract_run(run=fast, actor=admin, reason="In doubt")
    follow(user=user, target=slow.group.operation)
    reinstate_run(run=fast, actor=admin, reason="It was right")
    assert [mail.subject.partition(":")[0] for mail in Mail.objects.all()] == ["Reinstated"]
