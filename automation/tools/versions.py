"""The releases that are tested together. Each provider's release is that of its Python SDK."""

ENGINE_VERSION = "3.277.0"
LANGUAGE_HOST_VERSION = "3.125.0"
KUBERNETES_PROVIDER_VERSION = "4.25.0"
CLOUD_PROVIDER_VERSIONS = {"alicloud": "4.0.0", "azure-native": "3.29.0"}
KUBERNETES_VERSION = "1.34.3"
ETCD_VERSION = "3.4.16"
