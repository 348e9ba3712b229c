"""The formats that are read. To add one, write a module with an `IMPORTER` and list it here."""

from kernelindex_kit.importers import bundle_files, kernelbench_eval, liger, nvbench, nvbench_csv, trace, triton_report
from kernelindex_kit.importers.importer import Importer

# Each file goes to the first that recognises it. Catalog exports and KernelBench baselines are not listed: the first
# is streamed and the second is gathered by checkout, so `paths` handles them itself.
IMPORTERS: list[Importer] = [
    trace.IMPORTER,
    bundle_files.IMPORTER,
    nvbench.IMPORTER,
    kernelbench_eval.IMPORTER,
    liger.IMPORTER,
    nvbench_csv.IMPORTER,
]
# Any table of numbers looks like a Triton report, so this takes the tables that no other importer recognises.
OTHER_TABLES = triton_report.IMPORTER

UNKNOWN_FORMAT = (
    "is in no known format: a bundle, a catalog export, KernelBench results, FlashInfer-Bench or SOL-ExecBench "
    "traces, NVBench JSON or CSV, or Liger-Kernel or Triton perf_report CSV"
)
