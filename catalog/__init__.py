"""Every page and API that only reads.

A request goes to a function in `views/` or `api/`. That checks its `parameters`, fetches rows with `reads/`, and
presents them with `wording/` and `charts/`.
"""
