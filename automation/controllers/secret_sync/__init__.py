"""The controller of Infisical's kinds."""
