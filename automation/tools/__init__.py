"""The pinned binaries that Stackwright runs."""
