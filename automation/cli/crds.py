"""The `crds` command."""

import enum
from typing import Annotated

import typer

from automation.cli import options
from automation.cli.output import note, print_json, print_warning, say
from automation.cli.session import Session
from stacks.errors import StackwrightError
from stacks.kubernetes.client import Selection, connect
from stacks.kubernetes.crd import OUR_LABELS
from stacks.manifests.yaml_text import dump_documents

_INSTALLED = Selection(api_version="apiextensions.k8s.io/v1", kind="CustomResourceDefinition", metadata_only=True)
_TIMEOUT_SECONDS = 10


class CrdFormat(enum.StrEnum):
    YAML = "yaml"
    JSON = "json"


def crds(
    systems: options.Systems = None,
    everything: Annotated[bool, typer.Option("--all", help="Print every CRD, and ask no cluster.")] = False,
    kube_context: options.KubeContext = None,
    output: Annotated[CrdFormat, typer.Option("--output", "-o", help="The output format.")] = CrdFormat.YAML,
) -> None:
    """Print the CRDs that the controller needs, for `kubectl apply --server-side -f -`.

    A CRD that someone else has installed in the cluster is left out, so that upstream's is never overwritten.
    """
    chosen = Session(system_names=systems).systems
    definitions = {crd["metadata"]["name"]: crd for system in chosen for crd in system.crds()}
    for name in () if everything else _installed_by_others(kube_context):
        if definitions.pop(name, None):
            note(f"Left out {name}: the cluster has another definition of it.")
    if output is CrdFormat.JSON:
        print_json({"apiVersion": "v1", "kind": "List", "items": list(definitions.values())})
    else:
        say(dump_documents(definitions.values()))


def _installed_by_others(kube_context: str | None) -> list[str]:
    try:
        cluster = connect(kube_context, timeout_seconds=_TIMEOUT_SECONDS)
        if cluster is None:
            return []
        with cluster:
            installed = [crd for page in cluster.pages(_INSTALLED) for crd in page.items]
    except StackwrightError as error:
        print_warning(f"printing every CRD, since the cluster's own cannot be read: {error}")
        return []
    return [crd.name for crd in installed if not OUR_LABELS.items() <= crd.labels.items()]
