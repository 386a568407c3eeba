"""Azure Service Operator manifests, and any other ARM type, as stacks on pulumi-azure-native."""
