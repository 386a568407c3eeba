"""Timings of Stackwright beside its peers."""
