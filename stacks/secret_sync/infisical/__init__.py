"""A client for the part of Infisical's API that we use."""
