import argparse
from dataclasses import replace

import pytest

from kernelindex_kit.harness.job import job_of
from kernelindex_kit.harness.protocol import protocol_of
from kernelindex_kit.policy.replay import replay_of, why_not_replayed
from kernelindex_kit.policy.verdict import claimed_time
from kernelindex_kit.records.manifest import PROTOCOL
from kernelindex_kit.runner.jobs import add_job_options, task_of
from tests.reruns.fleet import claiming, make_claim, make_measurement, make_protocol

FLUSHED = ("flushed", "events")
WARM = ("warm", "events")
CUPTI = ("flushed", "profiler")


def claim_from(family, timer, *, day="2026-05-01", benchmark=None, statistic="mean", source="gpumode-kernelbot"):
    fields = {
        "measurements": [{"metric": "latency", "unit": "us", "statistic": statistic, "value": 40}],
        "observedAt": f"{day}T12:00:00Z",
    }
    if benchmark:
        fields["sourceNative"] = {"source": source, "benchmark": benchmark}
    return replace(claiming(**fields), protocol=PROTOCOL.build({"name": "claimed"}, make_protocol(timer, family)))


@pytest.mark.parametrize(
    ("family", "timer", "day", "timing", "is_known", "statistic"),
    [
        ("flashinfer_trace", "harness_reported", "2026-05-01", FLUSHED, True, "mean"),
        ("sol_execbench_trace", "cupti", "2026-05-01", CUPTI, True, "median"),
        ("flashinfer_trace", "unknown", "2026-05-01", CUPTI, False, "median"),
        ("flashinfer_bench_trace", "harness_reported", "2026-02-23", FLUSHED, True, "mean"),
        ("flashinfer_bench_trace", "harness_reported", "2026-02-24", CUPTI, False, "median"),
    ],
)
def test_a_trace_s_timer_settles_its_statistic(family, timer, day, timing, is_known, statistic):
    claim = claim_from(family, timer, day=day, statistic="unspecified")
    replay = replay_of(claim)
    assert (replay.timing, not replay.obstacle) == (timing, is_known)
    assert claimed_time(claim.run.spec, claim.protocol.spec) == (statistic, 40_000)


@pytest.mark.parametrize(
    ("family", "stated", "compared"),
    [
        ("sol_execbench_trace", "p95", "p95"),
        ("sol_execbench_trace", "mean", "mean"),
        ("flashinfer_bench_trace", "p95", "p95"),
        ("flashinfer_bench_trace", "mean", "median"),
    ],
)
def test_a_trace_s_protocol_does_not_replace_a_statistic_that_the_run_really_claims(family, stated, compared):
    claim = claim_from(family, "cupti", statistic=stated)
    assert claimed_time(claim.run.spec, claim.protocol.spec) == (compared, 40_000)


def test_another_tool_s_unspecified_statistic_is_not_guessed():
    claim = claim_from("triton_perf_report", "harness_reported", statistic="unspecified")
    assert claimed_time(claim.run.spec, claim.protocol.spec) is None


@pytest.mark.parametrize(
    ("leaderboard", "day", "timing", "obstacle"),
    [
        ("matmul_v2", "2025-09-12", FLUSHED, ""),
        ("matmul_v2", "2025-09-11", FLUSHED, "has changed its way"),
        ("trimul", "2026-01-01", WARM, ""),
        ("amd-fp8-mm/3", "2025-05-01", WARM, "host's clock"),
        ("nvfp4_gemm", "2025-12-10", FLUSHED, "back to back"),
        ("fp8_quant", "2026-03-14", FLUSHED, "CUDA graph"),
        ("a_new_one", "2026-12-01", FLUSHED, "not known"),
        (None, "2026-12-01", FLUSHED, "not known"),
    ],
)
def test_each_of_gpu_mode_s_leaderboards_is_timed_in_its_own_way(leaderboard, day, timing, obstacle):
    replay = replay_of(claim_from("gpumode_kernelbot", "wall_clock", day=day, benchmark=leaderboard))
    assert (replay.timing, bool(replay.obstacle)) == (timing, bool(obstacle))
    assert obstacle in replay.obstacle


def test_a_submitter_cannot_get_a_warm_cache_by_naming_a_leaderboard():
    claim = claim_from("gpumode_kernelbot", "wall_clock", benchmark="trimul", source="nvbench")
    assert replay_of(claim).timing == FLUSHED


def test_a_runner_times_a_claim_as_it_was_timed_and_says_so_in_a_protocol_of_its_own():
    parser = argparse.ArgumentParser()
    add_job_options(parser)
    digests = set()
    for timer in ("cuda_events", "cuda_events_warm_cache", "cupti", "cupti_warm_cache"):
        claim = make_claim(protocol=make_protocol(timer))
        task = task_of(claim, parser.parse_args(["--device", "cpu"]), trusted=False)
        protocol = protocol_of(job_of(task) | {"device": "cuda"})
        assert protocol["measurement"]["timer"] == timer
        assert why_not_replayed(claim, make_measurement(claim, protocol=protocol)) == ""
        digests.add(PROTOCOL.build({"name": "own"}, protocol).digest)
    assert len(digests) == 4
