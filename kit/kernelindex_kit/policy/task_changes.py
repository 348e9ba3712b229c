"""When GPU MODE's tasks last changed. An exported run names no version of its task, and is rerun with the latest."""

from datetime import date, datetime, timedelta

from kernelindex_kit.policy.sources import GPU_MODE
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.kinds.run import BenchmarkRun

# By leaderboard, the day on which its reference.py or its benchmarks last changed in gpu-mode/reference-kernels, as of
# the commit f83cb92. A task that has not changed since its first exported run is left out.
_LAST_CHANGES = {
    "amd-fp8-mm": date(2025, 4, 16),
    "amd-mixture-of-experts": date(2025, 4, 29),
    "amd-mla-decode": date(2025, 5, 26),
    "trimul": date(2025, 6, 24),
    "prefixsum_v2": date(2025, 10, 16),
    "nvfp4_gemv": date(2025, 11, 11),
    "nvfp4_gemm": date(2025, 12, 3),
    "nvfp4_dual_gemm": date(2025, 12, 23),
    "modal_nvfp4_dual_gemm": date(2026, 1, 18),
    "nvfp4_group_gemm": date(2026, 1, 26),
    "amd-mxfp4-mm": date(2026, 3, 11),
    "causal_conv1d": date(2026, 3, 14),
    "fp8_quant": date(2026, 3, 14),
    "gated_deltanet_chunk_fwd_h": date(2026, 3, 14),
    "gated_deltanet_chunk_fwd_o": date(2026, 3, 14),
    "gated_deltanet_recompute_w_u": date(2026, 3, 14),
    "amd-mixed-mla": date(2026, 3, 18),
    "amd-moe-mxfp4": date(2026, 3, 23),
}
# A leaderboard takes up a change some time after it is merged.
_DELAY = timedelta(days=1)


def leaderboard_of(run: BenchmarkRun) -> str:
    """Empty for another source's run: a submitter who could name a leaderboard could choose how a rerun is timed."""
    native = run.get("sourceNative")
    if not native or native["source"] != GPU_MODE:
        return ""
    # The export adds the benchmark's place to the name, for a run of one case.
    return native.get("benchmark", "").partition("/")[0]


def why_task_may_differ(claim: Claim) -> str:
    """A sentence, or "" when the claim is known to have met the task that a rerun is given."""
    changed = _LAST_CHANGES.get(leaderboard_of(claim.run.spec))
    if not changed or "reference" not in claim.attached:
        return ""
    if datetime.fromisoformat(claim.run.spec["observedAt"]).date() > changed + _DELAY:
        return ""
    return f"The task was changed on {changed}, so the claim may have been measured on other inputs."
