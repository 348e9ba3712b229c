"""KernelBench's timings of its own problems: `results/timing/<host>/baseline_time_<mode>.json`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from kernelindex_kit.importers.kernelbench_checkout import REPOSITORY, Checkout
from kernelindex_kit.importers.kernelbench_problem import COMPILED, EAGER
from kernelindex_kit.importers.kernelbench_timing import FullStatistics, stated_statistics, timing_fields
from kernelindex_kit.importers.reading import Options, convert_rows
from kernelindex_kit.importers.results import result_bundle
from kernelindex_kit.importers.timers import KERNELBENCH_TIMERS
from kernelindex_kit.policy.hardware import card_named, hardware_named
from kernelindex_kit.policy.sources import KERNELBENCH, KERNELBENCH_LOCAL
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.manifest import ENVIRONMENT, PROTOCOL, Manifest
from kernelindex_kit.records.validation import validate

OUTDATED = "The problem's code changed after this timing was recorded, so the time may not be that of the source shown."
_COPIED = (
    "a copy of KernelBench's own timings, without the history that shows which are outdated "
    "(“kernelindex sync kernelbench” brings them)"
)
_UNSTATED = "timed by scripts that record neither precision nor timer (--precision and --timer import it)"

# These words are hashed into runs that are already cited.
_NOTES = (
    "Mean of 100 timed forward passes (CUDA events, warm-up excluded) of the reference module on fixed inputs; "
    "the 95% interval is the mean's, from the reported standard deviation. The upstream JSON records no torch or "
    "CUDA version. Comparable only within one problem and one timing host."
)
_CITED_HOSTS = {"H100_Modal": "Modal", "H100_PCIe_LambdaLabs": "Lambda Labs"}
# The timing files that those runs came from, by the digest of their figures, with the commit that added each.
_CITED_FILES = {
    "sha256:41800ef7c619e1a6ce055c18d89fc7760ff3eb3da82f93b16109afd9d19796a0": "1f8d20fa0635",
    "sha256:9179761fec6265737ac75fd072a76a4f6ba11b120c3116a1319c70b4bae357e8": "1f8d20fa0635",
    "sha256:813addda30280196e3f584f80686f01b68018298ba65635a0c3318ff45dcaed0": "129232ea3c4c",
    "sha256:0ca9692715a57fb509bbf9763ebf3932056db7d48b8ff083945d38e1f1f36bc3": "129232ea3c4c",
}
_FILE_NAME = re.compile(
    r"baseline_time(_torch)?(?P<compiled>_compile(_inductor|_mode)?"
    r"(_default|_(?P<mode>cudagraphs|reduce-overhead|max-autotune(-no-cudagraphs)?))?)?(?P<rest>[^.]*)",
    re.IGNORECASE,
)


_Level = Annotated[str, Field(pattern=r"^level\w+$")]
_TIMINGS = TypeAdapter(dict[_Level, dict[str, Annotated[FullStatistics | None, BeforeValidator(stated_statistics)]]])


def recognises(document: dict[str, Any]) -> bool:
    return all(re.fullmatch(r"level(\d+|_\w+)", str(key)) and isinstance(document[key], dict) for key in document)


def read_baseline(
    document: Any, path: Path, checkout: Checkout, options: Options, skipped: Counter[str]
) -> Iterator[Bundle]:
    levels = validate(_TIMINGS, document)
    host, mode, interface = _host_and_mode(path)
    timed = [times for problems in levels.values() for times in problems.values() if times]
    commit = checkout.last_commit(path) if checkout.is_committed(path) else ""
    cited_commit = _CITED_FILES.get(json_digest(levels))
    if cited_commit and not (commit and checkout.descends_from(cited_commit)):
        skipped[_COPIED] += len(timed)
        return iter(())
    published = bool(commit) and checkout.is_published(commit)
    if commit:
        open_precision = not cited_commit and checkout.could_cast(commit)
        open_timer = not cited_commit and checkout.had_several_timers(commit)
    else:
        open_precision, open_timer = True, KERNELBENCH_TIMERS.is_open(options.date)
    # A sync has nobody to ask, and must still bring KernelBench's other files.
    if published and ((open_precision and not options.precision) or (open_timer and not options.timer)):
        skipped[_UNSTATED] += len(timed)
        return iter(())
    unplaced = not all(times.get("hardware") for times in timed)
    options.require(date=not commit, gpu=unplaced, precision=open_precision)
    observed_at = checkout.commit_time("HEAD" if published else commit) if commit else options.instant
    outdated = checkout.changed_since(commit) if commit else set()
    held = {file for level in levels for file in checkout.tree.files_in(checkout.level_folder(level))}
    precision = options.precision if open_precision else ""
    protocol = _protocol(host if published else f"{host} (local)")
    if open_timer:
        protocol = KERNELBENCH_TIMERS.protocol(protocol, options, f"{host} at {commit or options.date}")

    def convert(row: tuple[str, str, FullStatistics | None]) -> Bundle | str:
        level, name, times = row
        source = checkout.level_folder(level) / Path(name).name
        if not times:
            return "null entry"
        if source not in held:
            return "the checkout has no problem of that name"
        if published and not checkout.is_committed(source):
            return "the problem's file has uncommitted changes"
        try:
            problem = checkout.problem(source, int(level[5:]) if level[5:].isdecimal() else None)
        except RecordError:
            return "the problem's inputs cannot be read from its source"
        code = problem.baseline(interface)
        metrics = {"mean_ms": times["mean"], "std_ms": times["std"], "min_ms": times["min"], "max_ms": times["max"]}
        native = {
            "source": KERNELBENCH if published else KERNELBENCH_LOCAL,
            "benchmark": f"{path.parent.name}/{path.name}"[-200:],
            "externalId": f"{host}/{mode}/{level}/{source.name}",
            "metrics": metrics,
        }
        outcome = {"status": "passed", "observedAt": observed_at, "sourceNative": native, **timing_fields(times)}
        metadata = names.titled(
            f"{code.implementation.title} · {_CITED_HOSTS.get(host, host)}",
            f"kernelbench-{host}-{mode}-{problem.operation.metadata['name'].removeprefix('kernelbench-')}",
        )
        environment = _environment(host, times.get("hardware") or options.gpu)
        bundle = result_bundle(
            outcome,
            problem.operation,
            problem.workload_in(precision),
            code.implementation,
            protocol,
            environment,
            code.files,
            metadata,
        )
        return replace(bundle, history=History(caveat=OUTDATED if source in outdated else ""))

    rows = ((f"{level}.{name}", (level, name, times)) for level in levels for name, times in levels[level].items())
    return convert_rows(rows, convert, skipped)


def _host_and_mode(path: Path) -> tuple[str, str, str]:
    """The host, the mode as external ids spell it, and the mode as an interface. Only the path says them."""
    named = _FILE_NAME.match(path.name)
    if not named:
        raise RecordError(
            "must keep the name that KernelBench gave it, such as baseline_time_torch.json: "
            "nothing else says whether it timed eager mode or torch.compile"
        )
    host, mode = path.parent.name + named["rest"], (named["mode"] or "").lower()
    if not named["compiled"]:
        return host, "torch", EAGER
    interface = "torch_compile_cudagraphs" if mode == "cudagraphs" else names.token(f"{COMPILED}_{mode}")
    return host, names.slug(interface), interface


def _protocol(host: str) -> Manifest[BenchmarkProtocol]:
    # Two hosts with the same card have the same environment, so the protocol keeps their runs apart.
    notes = _NOTES if host in _CITED_HOSTS else f"{_NOTES} Host: {host}."
    return PROTOCOL.build(
        {"name": "kernelbench-timing-v1", "title": "KernelBench baseline timing"},
        {
            "harness": {"name": "KernelBench timing scripts", "repository": REPOSITORY},
            "measurement": {"timer": "cuda_events", "primaryStatistic": "mean"},
            "comparability": {"family": "kernelbench_baseline_timing", "notes": notes},
        },
    )


def _environment(host: str, gpu: str) -> Manifest[ExecutionEnvironment]:
    title = f"KernelBench host · {card_named(gpu).name.removeprefix('NVIDIA ')} ({_CITED_HOSTS.get(host, host)})"
    metadata = names.titled(title, f"kernelbench-{host}")
    return ENVIRONMENT.build(metadata, {"hardware": hardware_named(gpu), "software": {}})
