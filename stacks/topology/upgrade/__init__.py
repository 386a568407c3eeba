"""Which version each object gets in this pass."""
