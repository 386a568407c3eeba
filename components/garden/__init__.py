"""The components of a virtual garden and of the runtime cluster that hosts it."""
