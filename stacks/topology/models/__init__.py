"""Manifest models. v1beta2 is also the internal form, and v1beta1 converts to it."""
