import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F, Value
from django.db.models.functions import Replace

from runs.models import Artifact, Group, Implementation, Operation, Project, Run, Standing, Tally, Workload
from tests.records import make_run, make_verdict


@pytest.fixture
def run(db):
    return make_run(code="x = 1", samples="[1]")


def get_past_the_triggers():
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")
        else:
            for (name,) in cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
                cursor.execute(f"DROP TRIGGER {name}")


def replaced(old, new):
    return {"text": Replace("text", Value(old), Value(new))}


def test_a_sound_index_has_no_faults(run, starter, capsys):
    call_command("audit")
    assert "9 ranks and levels.\nNo faults." in capsys.readouterr().out


def test_one_of_a_kind_is_counted_in_the_singular(run, capsys):
    call_command("audit")
    assert "0 signatures, 1 comparison group, 1 rank and level." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "change", "fault"),
    [
        (Run, replaced("1000000", "1"), "digest is"),
        (Run, {"value": 1}, "value is '1.0' and should be '1000000'"),
        (Run, {"text": "{"}, "is not a valid manifest"),
        (Operation, replaced("bf16", "fp16"), "operation sha256"),
        (Operation, {"text": "{}"}, "is not a valid manifest"),
        (Workload, {"correctness_key": "x"}, "correctness_key is"),
        (Implementation, {"license": "GPL"}, "license is"),
        (Artifact, {"text": "x = 2"}, "artifact sha256"),
        (Group, {"unit": "gb_s"}, "group__unit is"),
        (Group, {"size": 2}, "size is '2' and should be '1'"),
        (Group, {"licenses": "GPL"}, "licenses is 'GPL'"),
        (Standing, {"project": "another"}, "project_id is 'another'"),
        (Standing, {"rank": 2}, "rank is"),
        (Standing, {"evidence": 2}, "evidence is"),
        (Tally, {"runs": F("runs") + 1}, "counts 2 runs and should count 1"),
        (Project, {"run_count": 0}, "counts 0 runs"),
    ],
)
def test_a_change_behind_the_index_s_back_is_found(run, model, change, fault, capsys):
    get_past_the_triggers()
    model.objects.update(**change)
    with pytest.raises(CommandError, match="The audit found"):
        call_command("audit")
    assert fault in capsys.readouterr().out


def test_a_verdict_that_nobody_signed_is_found(run, capsys):
    make_verdict(run)
    with pytest.raises(CommandError, match="1 fault"):
        call_command("audit")
    assert "no signed result" in capsys.readouterr().out
