"""The record format: typed manifests, their digests, and bundles of them.

Start with `manifest` and `bundle`. The fields of each kind of manifest are in `kinds`. What passes between an index
and a runner is in `job`, `measurement` and `signed_result`.
"""
