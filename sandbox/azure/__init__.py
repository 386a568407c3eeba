"""A simulated Azure: sign-in, Resource Manager and the azure-native provider."""
