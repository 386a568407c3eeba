"""Preview reports, and posting them to pull requests."""
