"""The Secrets and ConfigMaps that hold values from Infisical."""
