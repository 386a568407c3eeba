"""Runtime SDK extensions and lifecycle hooks."""
