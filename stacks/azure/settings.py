"""The Azure system's settings. Each is also a `STACKWRIGHT_AZURE_*` variable."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from stacks.azure.annotations import Policy

# Tokens travel to these, so plain HTTP is for loopback alone.
Endpoint = Annotated[
    str,
    Field(pattern=r"^(https://[^/\s]+|http://(127\.0\.0\.1|localhost)(:\d+)?)/?$"),
    AfterValidator(lambda url: url.rstrip("/")),
]


class AzureSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STACKWRIGHT_AZURE_", env_ignore_empty=True, frozen=True)

    authority_host: Endpoint = "https://login.microsoftonline.com"
    resource_manager_endpoint: Endpoint = "https://management.azure.com"
    operator_namespace: str = "azureserviceoperator-system"
    """Holds the global credential, and is the claim on each object. ASO's default lets either take over."""
    default_reconcile_policy: Policy | None = None
    federated_token_file: Path | None = None
    workload_identity_namespaces: str = ""
    """Comma-separated namespaces whose own Secrets may sign in with the token file, or `*`."""
    kinds_file: Path | None = None
    """More rows for the kind table."""
    crd_pattern: str = "*"
    """The kinds that get a CRD and a watch: `group/Kind` patterns with `*`, separated by `;`."""
