"""Gardener Infrastructure objects of type alicloud."""
