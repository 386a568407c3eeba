"""The controller runtime. It names no system."""
