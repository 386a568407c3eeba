"""The Pulumi program."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from components.azure.resource import AzureResource
from stacks.azure.spec import StackArgs


def declare(args: StackArgs) -> Mapping[str, Any]:
    resource = args.resource
    if (credential := args.certificate) and credential.certificate:
        from stacks.azure.certificates import ClientCertificate

        password = credential.certificate_password.get_secret_value() if credential.certificate_password else None
        content = credential.certificate.get_secret_value().encode()
        path, file_password = ClientCertificate.load(content, password, credential.source).to_file()
        provider = replace(resource.provider, certificate_path=str(path), certificate_password=file_password)
        resource = replace(resource, provider=provider)
    return {"id": AzureResource(args.name, resource).resource_id}
