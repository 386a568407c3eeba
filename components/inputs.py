"""Turns the plain values of component arguments into Pulumi inputs."""

from collections.abc import Mapping
from typing import Any

import pulumi
from pydantic import SecretStr

from components.values import UNKNOWN


def to_input(value: Any) -> Any:
    """The same data, with each `SecretStr` as a Pulumi secret and each `UNKNOWN` as an unknown output."""
    if value is UNKNOWN:
        return pulumi.Output.from_input(pulumi.UNKNOWN)
    if isinstance(value, SecretStr):
        return pulumi.Output.secret(value.get_secret_value())
    if isinstance(value, Mapping):
        return {key: to_input(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_input(item) for item in value]
    return value
