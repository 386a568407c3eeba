"""The Garden controller."""
