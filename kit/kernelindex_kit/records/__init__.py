"""The record format: typed manifests, their digests, and bundles of them."""
