"""The stackwright command."""
