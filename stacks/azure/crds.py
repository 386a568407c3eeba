"""The CustomResourceDefinitions. Their schemas keep every field, and the conversion judges them."""

from typing import Any

from stacks.azure.models import ARM_RESOURCE, ArmResourceSpec
from stacks.azure.table import KindTable
from stacks.kubernetes.crd import Column, custom_resource_definition
from stacks.manifests.document import Kind

_COLUMNS = [
    Column(title, f'.status.conditions[?(@.type=="Ready")].{field}')
    for title, field in {"Ready": "status", "Severity": "severity", "Reason": "reason", "Message": "message"}.items()
]


def definition(kind: Kind, table: KindTable) -> dict[str, Any]:
    row = table.get(kind.group, kind.kind)
    return custom_resource_definition(
        kind,
        spec=ArmResourceSpec if kind == ARM_RESOURCE else None,
        plural=row.plural if row else None,
        categories=["azure"],
        columns=_COLUMNS,
    )
