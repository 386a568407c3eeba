"""The `wrap` command."""

from collections import Counter

from automation.cli import options
from automation.cli.output import note, print_warning, say, usage_error
from automation.cli.session import Session
from stacks.errors import InputError, Problem
from stacks.manifests.collection import Manifests
from stacks.manifests.document import Document, ObjectRef
from stacks.manifests.yaml_text import dump_documents
from stacks.passes import make_plan
from stacks.system import Mode
from stacks.topology.api import CLUSTER
from stacks.topology.inputs.blueprint import Blueprint
from stacks.topology.trees import Manifest
from stacks.topology.wrapping import wrap_cluster


def wrap(files: options.Files = None, env_file: options.EnvFile = None, namespace: options.Namespace = None) -> None:
    """Print each Cluster as a ClusterTopology, and its class as a ConfigMap, for the controller.

    Other objects in the files, Secrets above all, are left out. Apply them yourself.
    """
    with Session(namespace=namespace, system_names="topology") as session:
        manifests = session.read(files, env_file).require_clean()
        blueprints = _checked_blueprints(session, manifests)
    wrapped: dict[ObjectRef, Manifest] = {}
    for blueprint in blueprints:
        wrapped |= {Document(manifest).ref: manifest for manifest in wrap_cluster(blueprint)}
    namespaces = [
        document
        for ref, document in manifests.documents.items()
        if (ref.group, ref.kind) == ("", "Namespace") and ref.name in {each.namespace for each in wrapped}
    ]
    say(dump_documents([*(document.body for document in namespaces), *wrapped.values()]))

    used = {document.ref for document in namespaces}
    for blueprint in blueprints:
        parts = (blueprint.source.root, blueprint.cluster_class.document, *blueprint.templates.values())
        used |= {document.ref for document in parts}
    if left_out := Counter(ref.kind for ref in manifests.documents if ref not in used):
        note(f"Left out: {', '.join(f'{count} {kind}' for kind, count in sorted(left_out.items()))}.")


def _checked_blueprints(session: Session, manifests: Manifests) -> list[Blueprint]:
    """It runs the patches too, so that a mistake is named by its file and line while those are known."""
    blueprints: list[Blueprint] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []
    for root in manifests.roots:
        if root.document.kind != CLUSTER.kind:
            continue
        try:
            plan = make_plan(root.system, session.context(manifests, root, Mode.OFFLINE))
        except InputError as error:
            problems += error.problems
        else:
            blueprints.append(plan.spec.blueprint)
            warnings += plan.context.warnings
    if problems:
        raise InputError(dict.fromkeys(problems))
    if not blueprints:
        raise usage_error("the manifests hold no Cluster with spec.topology", "Check the paths given with -f.")
    for warning in dict.fromkeys(warnings):
        print_warning(warning)
    return blueprints
