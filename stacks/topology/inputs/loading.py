"""Finds and checks all that a root refers to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from stacks.errors import InputError, MissingInputError, Problem, Remedy
from stacks.manifests.document import Document, group_of
from stacks.manifests.lookup import DocumentLookup, Lookup
from stacks.manifests.models import parse
from stacks.manifests.reader import documents_from_text
from stacks.manifests.sops import ciphertext_paths, ciphertext_problem
from stacks.manifests.spelling import nearest
from stacks.system import Context, Door
from stacks.topology.api import CLUSTER_CLASS, CONFIG_MAP, Api
from stacks.topology.inputs.blueprint import Blueprint, ClusterClass
from stacks.topology.inputs.class_checks import class_problems, class_warnings, template_problems
from stacks.topology.inputs.cluster_checks import cluster_problems
from stacks.topology.inputs.source import ClusterSource
from stacks.topology.models import v1beta1, v1beta2
from stacks.topology.models.common import TemplateRef
from stacks.topology.models.wrapper import ClusterTopologySpec
from stacks.topology.settings import TopologySettings
from stacks.topology.trees import dig
from stacks.topology.variables.schema import schema_problems
from stacks.topology.variables.values import Variables, inline_definitions, resolve_variables


@dataclass(frozen=True, kw_only=True)
class TopologySpec:
    source: ClusterSource
    blueprint: Blueprint | None = None
    """None in a deletion, which must not depend on a class that may be gone already."""
    variables: Variables | None = None
    """None where an extension defines some of them."""


def load_topology(context: Context, settings: TopologySettings) -> TopologySpec:
    source = ClusterSource(context.root)
    if context.deleting:
        return TopologySpec(source=source)
    wrapper = parse(source.root, ClusterTopologySpec, at=("spec",)) if source.is_wrapped else None
    cluster = _parse_cluster(source)
    class_ref = cluster.topology.class_ref
    class_namespace = class_ref.namespace or source.namespace
    lookup = _unwrap(context, wrapper, class_namespace) if wrapper else context.lookup
    cluster_class = _find_class(source, lookup, class_ref.name, class_namespace)

    templates, missing = _find_templates(cluster_class, lookup)
    blueprint = Blueprint(source=source, cluster=cluster, cluster_class=cluster_class, templates=templates)
    problems = [*class_problems(cluster_class), *cluster_problems(blueprint)]
    problems += [problem for template in templates.values() for problem in template_problems(template)]
    if context.door is Door.CONTROLLER:
        problems += _foreign_groups(cluster_class, settings)
    variables = None
    try:
        variables = _inline_variables(context, blueprint)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError([*missing, *problems])
    if missing:
        raise InputError(missing, code="ReferenceNotFound", remedy=Remedy.WAIT)
    for warning in class_warnings(cluster_class, templates):
        context.warn(warning)
    return TopologySpec(source=source, blueprint=blueprint, variables=variables)


def _parse_cluster(source: ClusterSource) -> v1beta2.ClusterSpec:
    at = (*source.at, "spec")
    if source.api is Api.V1BETA1:
        return v1beta2.ClusterSpec.model_validate(parse(source.root, v1beta1.ClusterSpec, at).upgraded())
    return parse(source.root, v1beta2.ClusterSpec, at)


def _find_class(source: ClusterSource, lookup: Lookup, name: str, namespace: str) -> ClusterClass:
    document = lookup.get(source.api.api_version, CLUSTER_CLASS.kind, name, namespace)
    if document is None:
        path = ("spec", "topology", "class" if source.api is Api.V1BETA1 else "classRef")
        where = "Add it to a ConfigMap in spec.classFrom." if source.is_wrapped else "Pass its file with -f."
        meant = nearest(
            name, (other.name for other in lookup.list(source.api.api_version, CLUSTER_CLASS.kind, namespace))
        )
        message = f"there is no ClusterClass {namespace}/{name}"
        raise MissingInputError(source.problem(path, message, f"Did you mean {meant!r}?" if meant else where))
    if document.api_version == Api.V1BETA1.api_version:
        spec = v1beta2.ClassSpec.model_validate(parse(document, v1beta1.ClassSpec, ("spec",)).upgraded())
        return ClusterClass(document, spec)
    return ClusterClass(document, parse(document, v1beta2.ClassSpec, ("spec",)))


def _find_templates(cluster_class: ClusterClass, lookup: Lookup) -> tuple[dict[TemplateRef, Document], list[Problem]]:
    namespace = cluster_class.document.namespace
    templates, missing = {}, []
    for ref, path in {use.ref: use.path for use in cluster_class.uses()}.items():
        if template := lookup.get(ref.api_version, ref.kind, ref.name, namespace):
            templates[ref] = template
        else:
            message = f"there is no {ref.kind} {namespace}/{ref.name}"
            missing.append(cluster_class.document.problem(path, message, "Keep it with the class, in its namespace."))
    return templates, missing


def _foreign_groups(cluster_class: ClusterClass, settings: TopologySettings) -> Iterator[Problem]:
    """Otherwise whoever can write a ConfigMap could create any kind with the controller's rights."""
    for use in cluster_class.uses():
        if not settings.is_provider_group(group := group_of(use.ref.api_version)):
            fix = "An administrator can add it to STACKWRIGHT_TOPOLOGY_PROVIDER_GROUPS."
            yield cluster_class.document.problem(use.path, f"{group} is not known as a provider's API group", fix)


def _inline_variables(context: Context, blueprint: Blueprint) -> Variables | None:
    document, spec = blueprint.cluster_class.document, blueprint.class_spec
    problems = []
    for index, variable in enumerate(spec.variables):
        for finding in schema_problems(variable.value_schema.open_api):
            path = ("spec", "variables", index, "schema", "openAPIV3Schema", *finding.path)
            problem = document.problem(path, f"variable {variable.name!r}: {finding.message}", finding.fix)
            if finding.is_warning:
                context.warn(problem)
            else:
                problems.append(problem)
    if problems:
        raise InputError(problems)
    if any(patch.external and patch.external.discover_variables_extension for patch in spec.patches):
        return None
    return resolve_variables(blueprint, inline_definitions(blueprint))


def _unwrap(context: Context, wrapper: ClusterTopologySpec, class_namespace: str) -> Lookup:
    """The class comes from the ConfigMaps alone: a ClusterTopology cannot make us read other objects for it."""
    root = context.root
    found: dict[object, Document] = {}
    for index, ref in enumerate(wrapper.class_from):
        config_map = context.lookup.get(CONFIG_MAP.api_version, CONFIG_MAP.kind, ref.name, root.namespace)
        if config_map is None:
            message = f"there is no ConfigMap {root.namespace}/{ref.name}"
            fix = "Apply all that `stackwright wrap` prints."
            raise MissingInputError(root.problem(("spec", "classFrom", index), message, fix))
        for document in _embedded(config_map, class_namespace):
            first = found.setdefault(document.ref, document)
            if first.body != document.body:
                raise InputError(document.problem((), f"is also defined, differently, in {first.file}", "Keep one."))
    return DocumentLookup(found.values())


def _embedded(config_map: Document, namespace: str) -> Iterator[Document]:
    data = config_map.get("data", default={})
    if not isinstance(data, Mapping) or not all(isinstance(text, str) for text in data.values()):
        raise InputError(config_map.problem(("data",), "must map file names to manifests, as text"))
    for key in sorted(data):
        yield from _documents(data[key], f"configmap/{config_map.name}/{key}", namespace)


# Many clusters share a class, and a controller reads it at every pass.
@lru_cache(maxsize=32)
def _documents(text: str, file: str, namespace: str) -> tuple[Document, ...]:
    documents = []
    for document in documents_from_text(text, file):
        if not isinstance(dig(document.body, "metadata", "name"), str):
            raise InputError(document.problem(("metadata", "name"), "is required"))
        if (path := next(ciphertext_paths(document.body), None)) is not None:
            raise InputError(ciphertext_problem(document, path))
        metadata = {**document.body["metadata"], "namespace": document.namespace or namespace}
        documents.append(replace(document, body={**document.body, "metadata": metadata}))
    return tuple(documents)
