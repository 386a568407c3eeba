"""A simulated Infisical server."""
