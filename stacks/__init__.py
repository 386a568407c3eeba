"""Manifests in, components out: one package for each system."""
