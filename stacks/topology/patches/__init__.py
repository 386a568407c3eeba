"""The class's patches, inline and external."""
