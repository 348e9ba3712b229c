"""Reading other tools' result files as records.

`paths.read_path` is the way in. It finds the files, asks the importers in `formats` which of them recognises each one,
and gives a `reading.Reading` for each file. `importer` says what an importer is.

One module, or a few that share a prefix, reads each format: `bundle_files`, `catalog`, `gpumode_*`, `kernelbench_*`,
`liger`, `nvbench*`, `trace*` (with `definition`, `solution` and `workload_lines`) and `triton_*`. They share the rest:

- opening files: `tree`, `unpacking`, `limits`, `git`
- parsing: `documents`, `yaml_documents`, `table`, `columns`, `dates`, `units`, `arithmetic`
- building manifests: `results`, `name_only`, `families`, `timers`, `privacy`
"""
