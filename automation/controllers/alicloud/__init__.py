"""The controller of Gardener Infrastructure objects of type alicloud."""
