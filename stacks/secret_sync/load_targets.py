"""Reads the targets of all three root kinds."""

from collections.abc import Mapping

from stacks.expressions.go_template import TemplateError
from stacks.kubernetes.record import RECORD_TYPE
from stacks.manifests.document import FieldPath, ObjectRef
from stacks.secret_sync import models
from stacks.secret_sync.checker import Checker
from stacks.secret_sync.kinds import DYNAMIC_SECRET, GROUP, STATIC_SECRET
from stacks.secret_sync.spec import Target
from stacks.secret_sync.templates import KEY_RULE, TargetTemplate, check_template, is_valid_key

_NOT_COPIED = ("kubectl.kubernetes.io/", "kubernetes.io/", "k8s.io/", "helm.sh/")
# These would steer the provider or pass for our own marks.
_RESERVED = ("pulumi.com/", "stackwright.dev/")
# Kubernetes fills a Secret of the first type with an account's token.
_FORBIDDEN_TYPES = ("kubernetes.io/service-account-token", RECORD_TYPE)


def alpha_target(check: Checker, at: FieldPath, model: models.ManagedSecret | models.ManagedConfigMap) -> Target:
    if isinstance(model, models.ManagedSecret):
        check.require_names(at, "secretName", "secretNamespace")
        ref = ObjectRef("", "Secret", model.secret_namespace, model.secret_name)
        secret_type = model.secret_type or "Opaque"
    else:
        check.require_names(at, "configMapName", "configMapNamespace")
        ref = ObjectRef("", "ConfigMap", model.config_map_namespace, model.config_map_name)
        secret_type = None
    template, metadata = None, None
    if model.template:
        template = TargetTemplate(data=model.template.data, include_all=model.template.include_all_secrets)
        metadata = model.template.metadata
    if template and not template.data and not template.include_all:
        check.warn((*at, "template"), "selects no keys, so the target is empty", "Set data or includeAllSecrets.")
    return _target(check, at, ref, secret_type, model.creation_policy == "Owner", template, metadata)


def beta_target(check: Checker, at: FieldPath, model: models.StaticTarget) -> Target:
    check.require_names(at, "name", "namespace")
    if model.secret_type and model.kind != "Secret":
        check.fail((*at, "secretType"), "applies only to a Secret", "Remove it.")
    ref = ObjectRef("", model.kind, model.namespace, model.name)
    secret_type = (model.secret_type or "Opaque") if model.kind == "Secret" else None
    template = TargetTemplate(data=model.template.data, successor=True) if model.template else None
    return _target(check, at, ref, secret_type, model.creation_policy == "Owner", template, model.metadata)


def _target(
    check: Checker,
    at: FieldPath,
    ref: ObjectRef,
    secret_type: str | None,
    owned: bool,
    template: TargetTemplate | None,
    metadata: models.Metadata | None,
) -> Target:
    root = check.document
    check.enforce(at, check.policy.writing(ref.namespace))
    if owned and ref.namespace != root.namespace:
        check.fail((*at, "creationPolicy"), "cannot be Owner for a target in another namespace", "Use Orphan.")
    if secret_type in _FORBIDDEN_TYPES:
        check.fail((*at, "secretType"), f"must not be {secret_type}")
    if template:
        _check_template(check, (*at, "template", "data"), template)
    labels = _without(metadata.labels if metadata else root.labels, _RESERVED)
    annotations = _without(metadata.annotations if metadata else _without(root.annotations, _NOT_COPIED), _RESERVED)
    if root.kind != DYNAMIC_SECRET.kind and metadata is None:
        # Infisical's operator would need these to drop a copied key, should it take the target back.
        copied = {"managed-labels": labels, "managed-annotations": annotations}
        annotations |= {f"{GROUP}/{name}": ",".join(sorted(keys)) for name, keys in copied.items() if keys}
    return Target(
        ref=ref,
        secret_type=secret_type,
        owned=owned,
        template=template,
        labels=labels,
        annotations=annotations,
        rolls_workloads=ref.kind == "Secret" or root.kind == STATIC_SECRET.kind,
    )


def _check_template(check: Checker, at: FieldPath, template: TargetTemplate) -> None:
    if isinstance(template.data, str):
        sources: dict[FieldPath, str] = {at: template.data}
    else:
        sources = {(*at, key): source for key, source in template.data.items()}
        for key in template.data:
            if not is_valid_key(key):
                check.fail((*at, key), "is not a valid key", KEY_RULE)
    for path, source in sources.items():
        try:
            check_template(source, successor=template.successor)
        except TemplateError as error:
            check.fail(path, str(error))


def _without(entries: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {key: value for key, value in entries.items() if not key.startswith(prefixes)}
