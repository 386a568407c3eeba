"""What a resource writes to Secrets and ConfigMaps. Its keys never enter state."""
