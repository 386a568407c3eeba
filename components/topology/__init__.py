"""The objects of one Cluster API cluster."""
