"""Reads what exists, and compares it with what is wanted."""
