"""Cluster API's managed topologies: a ClusterClass and a Cluster in, plain Cluster API objects out."""
