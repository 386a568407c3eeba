"""The releases that are tested together. Each provider's release is that of its Python SDK."""

ENGINE_VERSION = "3.277.0"
LANGUAGE_HOST_VERSION = "3.125.0"
KUBERNETES_PROVIDER_VERSION = "4.25.0"
CLOUD_PROVIDER_VERSIONS = {"alicloud": "4.0.0", "azure-native": "3.29.0"}
KUBERNETES_VERSION = "1.34.3"
ETCD_VERSION = "3.4.16"

# SHA-256 of the official engine archives. On a platform that is not listed, the engine is built from source.
ENGINE_CHECKSUMS = {
    "linux-x64": "1e38f0fb69a14a326cf3acfaf975770e8de5d0771042f26292f0013d237b8393",
    "linux-arm64": "b9c2708bd13ffdcba79f555a0532893a9b5a44efca8e225d171b8f7b605b16ce",
}
