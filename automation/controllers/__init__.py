"""One controller for each system: triggers, finalizer and status."""
