"""A local world: real etcd and Kubernetes API server, simulated clouds."""
