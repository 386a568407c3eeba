"""A simulated Alibaba Cloud: its Pulumi provider, and the OpenAPI actions that are called directly."""
