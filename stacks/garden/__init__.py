"""The Garden system: a virtual garden, its keys and their rotation."""
