"""One Azure Resource Manager resource with its provider."""
