"""How a claim was timed, and so how its rerun is timed. Each tool's way was read from that tool's own code."""

from collections.abc import Callable
from datetime import date, datetime
from typing import NamedTuple

from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.task_changes import leaderboard_of, why_task_may_differ
from kernelindex_kit.policy.timing import HARNESS_FAMILY, Timing, cache_named, family_of, timer_named
from kernelindex_kit.policy.trace_timing import is_stand_in_statistic, trace_timing
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.measurement import Measurement


class Replay(NamedTuple):
    """With an obstacle, `timing` is the nearest that the harness can come."""

    timing: Timing = Timing()
    # A sentence, if the claim's protocol is not known or the harness cannot follow it.
    obstacle: str = ""


_GPU_MODE_FAMILY = "gpumode_kernelbot"
_WARM = Replay(Timing(cache="warm"))
_FLUSHED = Replay()
_UNKNOWN_TIMER = "The claim does not say which timer took its time."
_HOST_CLOCK = "The claim was timed by the host's clock, and the harness times a GPU by the GPU's."

# By the `eval.py` that each leaderboard's task names in gpu-mode/reference-kernels.
_PMPP = ("conv2d", "grayscale", "histogram", "matmul", "prefixsum", "sort", "vectoradd", "vectorsum")
_BY_HOST_CLOCK = Replay(_WARM.timing, _HOST_CLOCK)
_IN_A_LOOP = Replay(obstacle="The claim is the average of calls that ran back to back, and the harness times each.")
_IN_A_GRAPH = Replay(obstacle="The claim was timed by replaying a CUDA graph, and the harness calls the kernel.")
_LEADERBOARDS = {
    _FLUSHED: ("nvfp4_gemv", "amd-mxfp4-mm", "amd-moe-mxfp4", "amd-mixed-mla", *(f"{name}_v2" for name in _PMPP)),
    _WARM: ("trimul",),
    _BY_HOST_CLOCK: ("amd-identity", "amd-fp8-mm", "amd-mixture-of-experts", "amd-mla-decode", *_PMPP),
    _IN_A_LOOP: (
        "nvfp4_gemm",
        "nvfp4_dual_gemm",
        "modal_nvfp4_dual_gemm",
        "nvfp4_group_gemm",
        "qr",
        "qr_v2",
        "eigh",
        "cholesky",
    ),
    _IN_A_GRAPH: (
        "causal_conv1d",
        "fp8_quant",
        "gated_deltanet_chunk_fwd_h",
        "gated_deltanet_chunk_fwd_o",
        "gated_deltanet_recompute_w_u",
    ),
}
# The day on which a leaderboard last changed its way of timing: the commits bfbc153 and 43aaeec.
_LEADERBOARD_CHANGES = {"trimul": date(2025, 6, 24)} | {f"{name}_v2": date(2025, 9, 11) for name in _PMPP}


def replay_of(claim: Claim) -> Replay:
    protocol = claim.protocol.spec
    on_cpu = is_on_cpu(claim.environment.spec)
    of_tool = _TOOLS.get(family_of(protocol))
    replay = of_tool(claim) if of_tool else _as_stated(protocol, on_cpu=on_cpu)
    timing = Timing(replay.timing.cache) if on_cpu else replay.timing
    return Replay(timing, replay.obstacle or _why_not_followed(protocol))


def why_not_replayed(claim: Claim, measurement: Measurement) -> str:
    """A sentence, or "" when the measurement was timed as the claim was."""
    wanted = replay_of(claim)
    if wanted.obstacle:
        return wanted.obstacle
    done = timing_of(measurement)
    if not done:
        return "The rerun's protocol does not say how it was timed."
    if done != wanted.timing:
        claimed = wanted.timing.in_words(on_cpu=is_on_cpu(claim.environment.spec))
        measured = done.in_words(on_cpu=is_on_cpu(measurement["environment"]))
        return f"The claim was timed with {claimed}, and the rerun with {measured}."
    return ""


def timing_of(measurement: Measurement) -> Timing | None:
    """How it was timed, by its own protocol. None if that does not say."""
    stated = _as_stated(measurement["protocol"], on_cpu=is_on_cpu(measurement["environment"]))
    return None if stated.obstacle else stated.timing


def timing_in_words(claim: Claim, measurement: Measurement) -> str:
    """A phrase such as “CUDA events and a warm cache, as the claim was”, or "" if the measurement does not say."""
    done = timing_of(measurement)
    if not done:
        return ""
    words = done.in_words(on_cpu=is_on_cpu(measurement["environment"]))
    if why_not_replayed(claim, measurement):
        return f"{words}, which may not be how the claim was timed"
    return f"{words}, as the claim was"


def statistic_behind(stated: str, run: BenchmarkRun, protocol: BenchmarkProtocol) -> str:
    """The statistic that a run's tool took, where the run leaves it out or misnames it. Otherwise the stated one."""
    trace = trace_timing(run, protocol)
    if trace and is_stand_in_statistic(stated, protocol):
        return trace.statistic
    if stated == "unspecified" and family_of(protocol) == _GPU_MODE_FAMILY:
        return "mean"
    return stated


def is_on_cpu(environment: ExecutionEnvironment) -> bool:
    return environment["hardware"]["vendor"] == CPU_VENDOR


def _as_stated(protocol: BenchmarkProtocol, *, on_cpu: bool) -> Replay:
    """Going by the name of its timer alone."""
    name = protocol["measurement"]["timer"]
    if name == "triton_do_bench" and not on_cpu:
        return _FLUSHED
    timer = timer_named(name, on_cpu=on_cpu)
    cache = cache_named(name)
    timing = Timing(cache or "flushed", timer or "events")
    if name in ("unknown", "harness_reported"):
        return Replay(obstacle=_UNKNOWN_TIMER)
    if not timer:
        is_host_clock = timer_named(name, on_cpu=True)
        obstacle = _HOST_CLOCK if is_host_clock else f"The harness does not have the claim's timer, “{name}”."
        return Replay(timing, obstacle=obstacle)
    if not cache and family_of(protocol) != HARNESS_FAMILY:
        return Replay(timing, obstacle="The claim does not say whether the cache was flushed.")
    return Replay(timing)


def _why_not_followed(protocol: BenchmarkProtocol) -> str:
    method = protocol["measurement"]
    if method.get("compileIncluded") or method.get("setupIncluded"):
        return "The claim's time includes compilation or set-up, which the harness leaves out."
    if protocol.get("devicePolicy", {}).get("clocksLocked"):
        return "The claim was timed with locked clocks, and the harness does not lock them."
    return ""


def _day_of(claim: Claim) -> date:
    return datetime.fromisoformat(claim.run.spec["observedAt"]).date()


def _kernelbench_baseline(claim: Claim) -> Replay:
    """Its first timer never flushed. The timings from Modal's H100 came later, but share that timer's protocol."""
    protocol = claim.protocol.spec
    if protocol["measurement"]["timer"] != "cuda_events":
        return _as_stated(protocol, on_cpu=False)
    # Only the protocol of the timings from Modal's H100 and from Lambda Labs' H100 PCIe names no host.
    names_host = " Host: " in protocol["comparability"].get("notes", "")
    is_pcie = "PCIe" in card_of(claim.environment.spec["hardware"]).name
    return _WARM if names_host or is_pcie else _FLUSHED


def _kernelbench_evaluation(claim: Claim) -> Replay:
    protocol = claim.protocol.spec
    is_first_timer = protocol["measurement"]["timer"] == "harness_reported"
    return _WARM if is_first_timer else _as_stated(protocol, on_cpu=False)


def _trace(claim: Claim) -> Replay:
    timing = trace_timing(claim.run.spec, claim.protocol.spec)
    if timing and timing.timer:
        return Replay(Timing(timer=timing.timer))
    return Replay(Timing(timer="profiler"), _UNKNOWN_TIMER)


def _sol_leaderboard(claim: Claim) -> Replay:
    obstacle = "SOL-ExecBench's leaderboard does not say how it makes one figure of a suite's cases."
    return Replay(Timing(timer="profiler"), obstacle)


def _gpu_mode(claim: Claim) -> Replay:
    """Its runs all say “wall_clock”, but each leaderboard has a timer of its own."""
    leaderboard = leaderboard_of(claim.run.spec)
    replay = next((replay for replay, names in _LEADERBOARDS.items() if leaderboard in names), None)
    if not replay:
        return Replay(obstacle="How this leaderboard of GPU MODE times a kernel is not known.")
    if _day_of(claim) <= _LEADERBOARD_CHANGES.get(leaderboard, date.min):
        return Replay(replay.timing, "The leaderboard has changed its way of timing since the claim.")
    return Replay(replay.timing, replay.obstacle or why_task_may_differ(claim))


# By the protocol's family.
_TOOLS: dict[str, Callable[[Claim], Replay]] = {
    "kernelbench_baseline_timing": _kernelbench_baseline,
    "kernelbench_evaluation": _kernelbench_evaluation,
    "flashinfer_trace": _trace,
    "sol_execbench_trace": _trace,
    "flashinfer_bench_trace": _trace,
    "sol_execbench_leaderboard": _sol_leaderboard,
    _GPU_MODE_FAMILY: _gpu_mode,
}
