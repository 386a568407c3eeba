"""The Pulumi program of a Garden."""

from collections.abc import Mapping
from typing import Any

from components.garden.args import GardenArgs
from components.garden.garden import Garden
from components.garden.names import api_hosts


def declare(args: GardenArgs) -> Mapping[str, Any]:
    Garden(args.name, args)
    return {
        "apiServer": f"https://{api_hosts(args.domains)[0]}",
        "genericTokenKubeconfig": args.secrets["generic-token-kubeconfig"],
        "observabilityCredentials": args.secrets["observability-ingress"],
    }
