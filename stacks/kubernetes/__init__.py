"""What every system needs from a Kubernetes cluster."""
