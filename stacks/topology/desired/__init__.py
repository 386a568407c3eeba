"""The objects that a topology stands for, as pure functions."""
