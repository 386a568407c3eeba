"""Everything that runs stacks."""
