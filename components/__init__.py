"""Pulumi components with typed arguments. They do no I/O and know no manifests."""
