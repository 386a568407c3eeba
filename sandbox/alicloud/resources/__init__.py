"""The resource types of the provider, each with the rules that the cloud holds it to."""
