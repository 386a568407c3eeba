"""Reading manifests, and looking objects up in files or in a cluster."""
