"""Helpers that tests share. `tests/conftest.py` offers most of them as fixtures."""
