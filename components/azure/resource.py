"""One ARM resource of any type."""

from importlib import metadata

import pulumi

from components.azure.args import AzureResourceArgs, ProviderArgs
from components.inputs import to_input

_PACKAGE = "azure-native"


class AzureResource(pulumi.ComponentResource):
    """The resource is protected: the provider deletes and recreates it for changes that ARM would refuse."""

    def __init__(self, name: str, args: AzureResourceArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("stackwright:azure:Resource", name, None, opts)
        version = metadata.version(f"pulumi-{_PACKAGE}")
        provider = pulumi.ProviderResource(
            _PACKAGE, "azure", _settings(args.provider), pulumi.ResourceOptions(parent=self, version=version)
        )
        # The SDK's classes would add defaults that the user never wrote, some of which ARM rejects.
        resource = pulumi.CustomResource(
            args.token,
            name,
            to_input(args.inputs),
            pulumi.ResourceOptions(
                parent=self, provider=provider, version=version, protect=True, retain_on_delete=args.keep_on_delete
            ),
        )
        self.resource_id = resource.id
        self.register_outputs({"resource_id": self.resource_id})


def _settings(args: ProviderArgs) -> dict[str, object]:
    settings = {
        "subscriptionId": args.subscription_id,
        "tenantId": args.tenant_id,
        "clientId": args.client_id,
        "clientSecret": args.client_secret,
        "clientCertificatePath": args.certificate_path,
        "clientCertificatePassword": args.certificate_password,
        "oidcTokenFilePath": args.token_file,
        "environment": args.environment,
        "metadataHost": args.metadata_host,
    }
    if args.client_id is not None:
        # A setting that is left out falls back to the environment, and so to the machine's own identity.
        settings |= {
            "useOidc": "true" if args.token_file else "false",
            "useMsi": "false",
            "useDefaultAzureCredential": "false",
        }
    return {name: to_input(value) for name, value in settings.items() if value is not None}
