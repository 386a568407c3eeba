"""Infisical leases and static secrets, kept in Kubernetes Secrets and ConfigMaps."""
