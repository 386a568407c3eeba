"""The controller of ClusterTopology objects."""
