"""The controller for Azure Service Operator kinds."""
