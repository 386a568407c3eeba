"""Runs the Pulumi engine: up, preview, destroy, state, recovery and the guard."""
