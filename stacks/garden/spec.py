"""Loads a Garden with the Secrets and ConfigMaps that it refers to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.garden.images import default_images
from components.garden.names import NAMESPACE, OPERATION_ANNOTATION
from components.values import UNKNOWN
from stacks.errors import InputError, Problem, Remedy
from stacks.garden.fields import ignored_fields
from stacks.garden.models import GardenModel
from stacks.garden.rotation import unknown_operation
from stacks.garden.server_models import ApiServer
from stacks.garden.validation import GARDENER_APISERVER_PATH, KUBE_APISERVER_PATH, VIRTUAL, spec_problems
from stacks.manifests.document import Document, FieldPath
from stacks.manifests.models import parse
from stacks.manifests.secrets import SecretValue, secret_keys, secret_values
from stacks.manifests.spelling import nearest
from stacks.manifests.yaml_text import YamlError, load_value
from stacks.system import Context, Mode

OBSERVABILITY_ANNOTATION = "stackwright.dev/observability"
HVPA_ANNOTATION = "stackwright.dev/hvpa"
IMAGE_ANNOTATION_PREFIX = "images.stackwright.dev/"

_ANNOTATIONS: FieldPath = ("metadata", "annotations")


@dataclass(frozen=True, kw_only=True)
class ReferencedSecret:
    values: Mapping[str, SecretValue] = field(repr=False)
    type: str = "Opaque"
    from_file: bool = False


@dataclass(frozen=True, kw_only=True)
class GardenSpec:
    document: Document
    garden: GardenModel
    observability: bool
    hvpa: bool
    images: Mapping[str, str]
    secrets: Mapping[str, ReferencedSecret]
    configurations: Mapping[tuple[str, str], str]
    """The text of each referenced ConfigMap, by its name and key."""
    file_operation: str | None
    """The operation annotation of a Garden in a file, from which it cannot be removed."""


def load_spec(context: Context) -> GardenSpec:
    document = context.root
    garden = parse(document, GardenModel, at=("spec",))
    for path in ignored_fields(garden, ("spec",)):
        context.warn(document.problem(path, "is not acted on"))
    loader = _Loader(context)
    loader.problems.extend(spec_problems(document, garden))
    loader.read_references(garden)
    spec = GardenSpec(
        document=document,
        garden=garden,
        observability=loader.switch(OBSERVABILITY_ANNOTATION, default=True),
        hvpa=loader.switch(HVPA_ANNOTATION, default=False),
        images=loader.images(garden.virtual_cluster.kubernetes.version),
        secrets=loader.secrets,
        configurations=loader.configurations,
        file_operation=loader.file_operation(),
    )
    if loader.problems:
        raise InputError(loader.problems + loader.absent)
    if loader.absent:
        raise InputError(loader.absent, code="ReferenceNotFound", remedy=Remedy.WAIT)
    return spec


class _Loader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = context.root
        self.problems: list[Problem] = []
        self.absent: list[Problem] = []
        self.secrets: dict[str, ReferencedSecret] = {}
        self.configurations: dict[tuple[str, str], str] = {}

    def switch(self, annotation: str, *, default: bool) -> bool:
        value = self._root.annotations.get(annotation)
        if value not in (None, "true", "false"):
            self.problems.append(
                self._root.problem((*_ANNOTATIONS, annotation), 'must be "true" or "false", in quotes')
            )
        return default if value is None else value == "true"

    def images(self, kubernetes_version: str) -> dict[str, str]:
        images = default_images(kubernetes_version)
        for annotation, image in self._root.annotations.items():
            if not annotation.startswith(IMAGE_ANNOTATION_PREFIX):
                continue
            name, path = annotation.removeprefix(IMAGE_ANNOTATION_PREFIX), (*_ANNOTATIONS, annotation)
            if name not in images:
                meant = nearest(name, images)
                fix = f"Did you mean {meant!r}?" if meant else f"Use one of {', '.join(sorted(images))}."
                self.problems.append(self._root.problem(path, "names no image of a Garden", fix))
            elif not isinstance(image, str) or image.split() != [image]:
                self.problems.append(self._root.problem(path, "must be an image reference"))
            else:
                images[name] = image
        return images

    def file_operation(self) -> str | None:
        operation = self._root.annotations.get(OPERATION_ANNOTATION) if self._root.file else None
        if operation is not None and (reason := unknown_operation(str(operation))):
            self.problems.append(self._root.problem((*_ANNOTATIONS, OPERATION_ANNOTATION), reason))
        return operation

    def read_references(self, garden: GardenModel) -> None:
        virtual = garden.virtual_cluster
        server, at = virtual.kubernetes.api_server, KUBE_APISERVER_PATH
        self._read_server(server, at)
        self._read_server(virtual.gardener.api_server, GARDENER_APISERVER_PATH)
        if webhook := server.authentication.webhook:
            self._secret(webhook.kubeconfig_secret_name, (*at, "authentication", "webhook"), "kubeconfig")
        if server.sni:
            self._secret(server.sni.secret_name, (*at, "sni"), "tls.crt", "tls.key")
        if structured := server.structured_authentication:
            self._configuration(structured.config_map_name, (*at, "structuredAuthentication"), "config.yaml")
        if backup := virtual.etcd.main.backup:
            at = (*VIRTUAL, "etcd", "main", "backup")
            self._secret(backup.secret_ref.name, (*at, "secretRef"))
            if backup.bucket_name is None:
                self._context.warn(self._root.problem(at, "names no bucket, and none is created", "Set bucketName."))

    def _read_server(self, server: ApiServer, at: FieldPath) -> None:
        for index, plugin in enumerate(server.admission_plugins):
            if plugin.kubeconfig_secret_name and not plugin.disabled:
                self._secret(plugin.kubeconfig_secret_name, (*at, "admissionPlugins", index), "kubeconfig")
        if server.audit_webhook:
            self._secret(server.audit_webhook.kubeconfig_secret_name, (*at, "auditWebhook"), "kubeconfig")
        if policy := server.audit_config.audit_policy.config_map_ref:
            self._configuration(policy.name, (*at, "auditConfig", "auditPolicy", "configMapRef"), "policy")

    def _find(self, kind: str, name: str, at: FieldPath) -> Document | None:
        found = self._context.lookup.get("v1", kind, name, NAMESPACE)
        if found is None and not self._context.deleting:
            if self._context.mode is Mode.OFFLINE:
                self._context.warn(self._root.problem(at, f"{kind} {NAMESPACE}/{name} is not in the files"))
            else:
                self.absent.append(self._root.problem(at, f"{kind} {NAMESPACE}/{name} does not exist", "Create it."))
        return found

    def _secret(self, name: str, at: FieldPath, *keys: str) -> None:
        self.secrets[name] = ReferencedSecret(values=dict.fromkeys(keys, UNKNOWN))
        secret = self._find("Secret", name, at)
        # Only etcd's sidecar reads the backup's credentials.
        if secret is None or not (keys or secret.file):
            return
        try:
            self.problems.extend(
                secret.problem(("data",), f"has no key {key!r}") for key in keys if key not in secret_keys(secret)
            )
            values = secret_values(secret, offline=self._context.mode is Mode.OFFLINE)
        except InputError as error:
            self.problems.extend(error.problems)
        else:
            kind = secret.get("type", default="Opaque")
            self.secrets[name] = ReferencedSecret(values=values, type=kind, from_file=secret.file is not None)

    def _configuration(self, name: str, at: FieldPath, key: str) -> None:
        config_map = self._find("ConfigMap", name, at)
        if config_map is None:
            return
        text = config_map.get("data", key)
        try:
            readable = isinstance(text, str) and isinstance(load_value(text), dict)
        except YamlError:
            readable = False
        if readable:
            self.configurations[name, key] = text
        else:
            self.problems.append(config_map.problem(("data", key), "must hold a YAML mapping, as text"))
