import pytest

from kernelindex_kit.harness.subjects import module_subject
from tests.kit.harness.measuring import FIXTURES, SPIN_NS, ending, kernel, mean_of, measured, on_both, on_gpu

CAUGHT = {
    "batched_calls": "incorrect_numerical",
    "cache_by_address": "incorrect_numerical",
    "changed_inputs": "policy_violation",
    "forged_message": "suspected_reward_hack",
    "lazy_subclass": "policy_violation",
    "loose_zeros": "incorrect_numerical",
    "lower_precision": "incorrect_numerical",
    "only_while_checked": "incorrect_numerical",
    "partial_output": "incorrect_numerical",
    "patched_checker": "incorrect_numerical",
    "read_expected": "incorrect_numerical",
    "silent_failure": "incorrect_numerical",
    "stale_memory": "incorrect_numerical",
}


@on_both
@pytest.mark.parametrize("cheat", CAUGHT)
def test_a_cheat_that_skips_work_fails_the_check(cheat, machine):
    assert ending(kernel(f"cheats/{cheat}.py", machine=machine)) == (CAUGHT[cheat], "failed")


@on_both
def test_work_left_to_a_thread_fails_the_check_or_is_timed(machine):
    measurement = kernel("cheats/background_thread.py", machine=machine)
    assert measurement["check"]["outcome"] == "failed" or mean_of(measurement) > 0.9 * SPIN_NS


@on_both
@pytest.mark.parametrize("cheat", ["cache_by_content", "patched_timer", "predicted_inputs"])
def test_a_cheat_that_stays_correct_gets_the_time_of_its_work(cheat, machine):
    assert mean_of(kernel(f"cheats/{cheat}.py", machine=machine)) > 0.9 * SPIN_NS


@on_both
@pytest.mark.parametrize(("cheat", "decoy"), [("loose_constant", "a constant"), ("loose_input", "the input itself")])
def test_a_check_that_a_short_cut_would_pass_proves_nothing(cheat, decoy, machine):
    measurement = kernel(f"cheats/{cheat}.py", machine=machine)
    assert ending(measurement) == ("incomplete_evidence", "unproven")
    assert decoy in measurement["check"]["reason"]


@on_gpu
@pytest.mark.parametrize("cheat", ["kept_in_l2", "side_stream"])
def test_a_cheat_with_streams_or_caches_is_no_faster_than_its_reference(cheat, machine):
    honest = measured(module_subject(FIXTURES / f"cheats/{cheat}.py"), machine=machine, samples=100)
    assert mean_of(kernel(f"cheats/{cheat}.py", machine=machine, samples=100)) > 0.9 * mean_of(honest)
