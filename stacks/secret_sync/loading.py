"""From a root object to a `Sync`."""

from dataclasses import replace
from datetime import timedelta

from stacks.errors import InputError
from stacks.manifests.document import FieldPath, ObjectRef
from stacks.manifests.models import parse
from stacks.secret_sync import models
from stacks.secret_sync.checker import Checker
from stacks.secret_sync.durations import LONGEST_TTL, SHORTEST_INTERVAL, SHORTEST_TTL, parse_interval, parse_ttl
from stacks.secret_sync.kinds import DYNAMIC_SECRET, INFISICAL_SECRET, STATIC_SECRET
from stacks.secret_sync.load_access import AUTHENTICATION, alpha_access, login_block, referenced_access
from stacks.secret_sync.load_targets import alpha_target, beta_target
from stacks.secret_sync.settings import SecretSyncSettings
from stacks.secret_sync.spec import LeaseSource, Scope, StaticSource, Sync, Target
from stacks.system import Context

DEFAULT_INTERVAL = timedelta(minutes=5)
_INTERVAL_RULE = "must be 5s or more, as a whole number and one of s, m, h, d or w"


def load_sync(context: Context, settings: SecretSyncSettings) -> Sync:
    root = context.root
    # A misspelt policy is refused while the object lives. Should it be deleted so, revoking is the safe reading.
    revoke = root.get("spec", "leaseRevocationPolicy", default="") not in ("", "None")
    sync = Sync(root=root.ref, stack=context.stack, revoke_on_delete=revoke)
    try:
        check = Checker.start(context, settings)
        loaded = _LOADERS[root.kind](check, sync)
        check.finish()
    except InputError:
        # State and the record say all that a deletion needs.
        if context.deleting:
            return sync
        raise
    return loaded


def _dynamic_secret(check: Checker, sync: Sync) -> Sync:
    spec = parse(check.document, models.DynamicSecretSpec, ("spec",))
    block = login_block(check)
    ttl = parse_ttl(spec.lease_ttl)
    if spec.lease_ttl and (ttl is None or not SHORTEST_TTL <= ttl <= LONGEST_TTL):
        check.fail(("spec", "leaseTTL"), "must be from one minute to ten years", "Write it like 90s, 1.5h or 2 days.")
    at = ("spec", "dynamicSecret")
    check.require(at, "secretName")
    folder = check.folder(at, "environmentSlug", "secretsPath")
    return replace(
        sync,
        access=alpha_access(check, spec, block) if block else None,
        source=LeaseSource(folder=folder, name=spec.dynamic_secret.secret_name.lower(), ttl=spec.lease_ttl),
        targets=(alpha_target(check, ("spec", "managedSecretReference"), spec.managed_secret_reference),),
    )


def _infisical_secret(check: Checker, sync: Sync) -> Sync:
    spec = parse(check.document, models.InfisicalSecretSpec, ("spec",))
    block = login_block(check)
    targets = _alpha_targets(check, spec)
    if block is None:
        return sync
    source = StaticSource(scopes=(_alpha_scope(check, block),), interval=_alpha_interval(check, spec), api_version=3)
    return replace(sync, access=alpha_access(check, spec, block), source=source, targets=targets)


def _alpha_scope(check: Checker, block: str) -> Scope:
    at = (*AUTHENTICATION, block, "secretsScope")
    key, recursive = check.document.get(*at, "secretName", default=""), bool(check.document.get(*at, "recursive"))
    if key and recursive:
        check.fail(at, "sets both secretName and recursive", "Remove one.")
    return Scope(folder=check.folder(at, "envSlug", "secretsPath"), recursive=recursive, key=key)


def _alpha_targets(check: Checker, spec: models.InfisicalSecretSpec) -> tuple[Target, ...]:
    listed: dict[FieldPath, models.ManagedSecret | models.ManagedConfigMap] = {}
    if spec.managed_secret_reference and spec.managed_secret_reference.secret_name:
        listed["spec", "managedSecretReference"] = spec.managed_secret_reference
    if listed and spec.managed_kube_secret_references:
        fix = "Move it into that list."
        check.fail(("spec", "managedSecretReference"), "is set beside managedKubeSecretReferences", fix)
    for index, secret in enumerate(spec.managed_kube_secret_references):
        listed["spec", "managedKubeSecretReferences", index] = secret
    for index, config_map in enumerate(spec.managed_kube_config_map_references):
        listed["spec", "managedKubeConfigMapReferences", index] = config_map
    if not listed:
        check.fail(("spec",), "has no target", "Set managedKubeSecretReferences or managedKubeConfigMapReferences.")
    return _distinct(check, {at: alpha_target(check, at, model) for at, model in listed.items()})


def _alpha_interval(check: Checker, spec: models.InfisicalSecretSpec) -> timedelta:
    if spec.sync_config:
        at: FieldPath = ("spec", "syncConfig")
        text, instant = spec.sync_config.resync_interval, spec.sync_config.instant_updates
    else:
        at, text, instant = ("spec",), f"{spec.resync_interval}s", spec.instant_updates
    interval = parse_interval(text or "0s")
    if interval is None or timedelta() < interval < SHORTEST_INTERVAL:
        check.warn((*at, "resyncInterval"), f"{_INTERVAL_RULE}, so five minutes are used")
        interval = None
    if instant:
        _warn_of_polling(check, at)
    return interval or DEFAULT_INTERVAL


def _static_secret(check: Checker, sync: Sync) -> Sync:
    spec = parse(check.document, models.StaticSecretSpec, ("spec",))
    interval = parse_interval(spec.sync_options.refresh_interval) or timedelta()
    if interval < SHORTEST_INTERVAL:
        check.fail(("spec", "syncOptions", "refreshInterval"), _INTERVAL_RULE)
    if spec.sync_options.instant_updates:
        _warn_of_polling(check, ("spec", "syncOptions"))
    scopes = tuple(
        Scope(
            folder=check.folder(("spec", "sources", index), "environmentSlug", "secretPath"),
            recursive=source.recursive,
            tags=source.tag_slugs,
        )
        for index, source in enumerate(spec.sources)
    )
    listed: dict[FieldPath, models.StaticTarget] = {("spec", "targets", i): t for i, t in enumerate(spec.targets)}
    return replace(
        sync,
        targets=_distinct(check, {at: beta_target(check, at, model) for at, model in listed.items()}),
        source=StaticSource(scopes=scopes, interval=interval, api_version=4),
        access=referenced_access(check, spec.infisical_auth_ref),
    )


def _warn_of_polling(check: Checker, at: FieldPath) -> None:
    check.warn((*at, "instantUpdates"), "is not supported, so changes arrive at the next resync")


def _distinct(check: Checker, targets: dict[FieldPath, Target]) -> tuple[Target, ...]:
    seen: set[ObjectRef] = set()
    for at, target in targets.items():
        # A workload's annotation names a target but not its kind, so two that roll workloads cannot share a name.
        key = replace(target.ref, kind="") if target.rolls_workloads else target.ref
        if key in seen:
            check.fail(at, f"repeats the name {key.namespace}/{key.name}", "Give each target a name of its own.")
        seen.add(key)
    return tuple(targets.values())


_LOADERS = {
    DYNAMIC_SECRET.kind: _dynamic_secret,
    INFISICAL_SECRET.kind: _infisical_secret,
    STATIC_SECRET.kind: _static_secret,
}
