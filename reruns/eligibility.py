"""Whether a rerun of a run can be asked for at present."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from backplane.prepared import prepared
from kernelindex_kit.policy.evidence import CONCLUSIVE
from reruns.models import OPEN, Rerun, RerunQuerySet, Runner, State
from reruns.needed_files import needed_files
from reruns.obstacles import in_words, obstacles_to_rerunning
from runs.models import Run, Verdict

# Without it, anyone could ask again and again until a measurement was lucky.
COOLING_OFF = timedelta(days=30)

_states_and_reasons = prepared(lambda run: Rerun.objects.filter(run=run).values_list("state", "reason"))


def cooling_off() -> RerunQuerySet:
    """The recent conclusive reruns. Each keeps its operator from measuring its run again."""
    conclusive = Verdict.objects.counting().filter(pk=OuterRef("verdict"), outcome__in=CONCLUSIVE)
    return Rerun.objects.filter(Exists(conclusive), ended_at__gt=timezone.now() - COOLING_OFF)


def why_not_rerunnable(run: Run, *, ordered: bool = False) -> str:
    """Every reason, or "" when a rerun can be asked for.

    A moderator's request is `ordered`. No earlier rerun stands in its way, whether declined or cooling off.
    """
    if obstacles := obstacles_to_rerunning(run, needed_files(run)):
        return in_words(obstacles)
    return "" if ordered else why_held_back(run)


def why_held_back(run: Run) -> str:
    """A sentence, or "" when none of the run's earlier reruns stands in the way of another."""
    reason_by_state = dict(_states_and_reasons(run.pk))
    has_one_to_join = any(state in OPEN for state in reason_by_state)
    if not reason_by_state or has_one_to_join:
        return ""
    if State.DECLINED in reason_by_state:
        return f"A moderator declined to run this code: {reason_by_state[State.DECLINED]}"
    return _why_cooling_off(run)


def _why_cooling_off(run: Run) -> str:
    recent = cooling_off().filter(run=run).order_by("ended_at")
    last_judged_by_operator = dict(recent.values_list("verdict__operator", "ended_at"))
    if not last_judged_by_operator:
        return ""
    other_operators = Runner.objects.serving(run.group.gpu_id).exclude(operator__in=last_judged_by_operator)
    if other_operators.exists():
        return ""
    earliest = min(ended_at for ended_at in last_judged_by_operator.values() if ended_at)
    return (
        f"Every operator with this hardware has judged it in the last {COOLING_OFF.days} days."
        f" It can be rerun again from {earliest + COOLING_OFF:%Y-%m-%d %H:%M} UTC,"
        " or as soon as another operator joins."
    )
