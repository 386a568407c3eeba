"""The network of a Gardener shoot on Alibaba Cloud."""
