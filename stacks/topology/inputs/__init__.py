"""Loads a Cluster with its class and templates, from files or from a ClusterTopology."""
