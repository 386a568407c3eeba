"""Turns a Garden, and what was observed, into the arguments of its components. Pure."""

import base64
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from pydantic import ByteSize, SecretStr, TypeAdapter

from components.garden import names
from components.garden.args import (
    AdmissionPluginArgs,
    ApiServerArgs,
    BackupArgs,
    ControllerArgs,
    Credentials,
    EtcdArgs,
    GardenArgs,
    GardenerArgs,
    KubeApiServerArgs,
    RuntimeArgs,
)
from components.garden.crd_catalog import CUSTOM_KINDS
from components.garden.graph import OBSERVABILITY
from components.values import UNKNOWN, Unknown
from stacks.garden import health, server_flags
from stacks.garden.models import has_current_shape
from stacks.garden.observation import Observed
from stacks.garden.record import GardenRecord
from stacks.garden.schedule import backup_location, schedules
from stacks.garden.secrets.catalog import RUNTIME_CA, STATIC_TOKEN, KeyPlan
from stacks.garden.server_models import ApiServer, ResourceAdmission
from stacks.garden.spec import GardenSpec

PROGRAM_VERSION = 1

_ALERTMANAGER_CAPACITY = "1Gi"


def build_arguments(
    spec: GardenSpec, observed: Observed, record: GardenRecord, keys: KeyPlan, ready_timeout_seconds: int
) -> GardenArgs:
    virtual = spec.garden.virtual_cluster
    args = GardenArgs(
        name=spec.document.name,
        cluster=observed.cluster,
        kubernetes_version=virtual.kubernetes.minor_version,
        domains=virtual.domains,
        service_ranges=tuple(virtual.networking.services),
        highly_available=virtual.highly_available,
        images=spec.images,
        runtime=_runtime(spec, observed),
        etcds=_etcds(spec, observed),
        kube_apiserver=_kube_apiserver(spec, observed),
        controller_manager_flags=server_flags.controller_manager_flags(virtual.kubernetes.kube_controller_manager),
        gardener=_gardener(spec, observed, record),
        secrets=keys.names,
        credentials=_credentials(observed, keys),
        ready_timeout_seconds=ready_timeout_seconds,
    )
    return replace(args, revision=_revision(args))


def _revision(args: GardenArgs) -> str:
    """Leaves out what differs between doors or from minute to minute. The Secrets' names stand for their content."""
    content = asdict(args)
    del content["cluster"], content["credentials"], content["ready_timeout_seconds"]
    del content["kube_apiserver"]["replicas"], content["gardener"]["api_server"]["replicas"]
    return hashlib.sha256(json.dumps([PROGRAM_VERSION, content], sort_keys=True, default=str).encode()).hexdigest()[:16]


def _runtime(spec: GardenSpec, observed: Observed) -> RuntimeArgs:
    runtime = spec.garden.runtime_cluster
    needed = {"vpa-crds": runtime.vpa, "hvpa-crd": spec.hvpa} | dict.fromkeys(OBSERVABILITY, spec.observability)
    crds = {kind.name for component, kinds in CUSTOM_KINDS.items() if needed.get(component, True) for kind in kinds}
    # The workloads keep their VerticalPodAutoscalers when someone else takes over running the autoscaler.
    crds |= observed.own_crds & {kind.name for kind in CUSTOM_KINDS["vpa-crds"]}
    balancers = runtime.settings.load_balancer_services
    capacities = (_ALERTMANAGER_CAPACITY, str(runtime.volume.minimum_size or 0))
    return RuntimeArgs(
        zones=runtime.provider.zones,
        ingress_domains=runtime.ingress.names,
        nginx_settings={
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in runtime.ingress.controller.provider_config.items()
        },
        load_balancer_annotations=balancers.annotations,
        external_traffic_policy=balancers.external_traffic_policy,
        alertmanager_capacity=max(capacities, key=lambda size: TypeAdapter(ByteSize).validate_python(f"{size}B")),
        topology_aware_routing=runtime.settings.topology_aware_routing.enabled,
        vpa=runtime.vpa,
        hvpa=spec.hvpa,
        observability=spec.observability,
        crds=tuple(sorted(crds - observed.foreign_crds)),
    )


def _etcds(spec: GardenSpec, observed: Observed) -> tuple[EtcdArgs, ...]:
    virtual = spec.garden.virtual_cluster
    uid = observed.live.get("metadata", "uid") if observed.live else None
    created = datetime.fromisoformat(observed.live.get("metadata", "creationTimestamp")) if observed.live else None
    window, identity = virtual.maintenance.time_window, virtual.gardener.cluster_identity
    due = schedules(window.begin, window.end, uid or identity, created)

    def kept(role: str, *path: str, otherwise: str) -> str:
        """What an Etcd already has stays, whether or not the window or the UID is still the same."""
        live = observed.workloads.get(health.etcd(role))
        return str(live.get("spec", *path, default=otherwise)) if live else otherwise

    backup = None
    if wanted := virtual.etcd.main.backup:
        generated = f"garden-{uid or hashlib.sha256(identity.encode()).hexdigest()[:32]}"
        bucket = wanted.bucket_name or kept("main", "backup", "store", "container", otherwise=generated)
        container, prefix = backup_location(bucket)
        schedule = kept("main", "backup", "fullSnapshotSchedule", otherwise=due.full_snapshot)
        backup = BackupArgs(
            provider=wanted.provider,
            secret=wanted.secret_ref.name,
            container=container,
            prefix=prefix,
            schedule=schedule,
        )
    roles = (
        ("main", virtual.etcd.main.storage, "25Gi", due.main_defragmentation, backup),
        ("events", virtual.etcd.events.storage, "10Gi", due.events_defragmentation, None),
    )
    return tuple(
        EtcdArgs(
            role=role,
            capacity=str(storage.capacity) if storage else capacity,
            storage_class=storage.class_name if storage else None,
            defragmentation_schedule=kept(role, "etcd", "defragmentationSchedule", otherwise=defragmentation),
            backup=store,
        )
        for role, storage, capacity, defragmentation, store in roles
    )


def _api_server(
    spec: GardenSpec, observed: Observed, server: ApiServer, deployment: str, mounted: Iterable[str | None] = ()
) -> dict[str, Any]:
    live = observed.workloads.get(health.deployment(deployment))
    fewest = 3 if spec.garden.virtual_cluster.highly_available else 2
    policy = server.audit_config.audit_policy.config_map_ref
    audit_secret = server.audit_webhook.kubeconfig_secret_name if server.audit_webhook else None
    plugin_secrets = [plugin.kubeconfig_secret_name for plugin in server.admission_plugins if not plugin.disabled]
    return {
        "replicas": max(fewest, live.get("spec", "replicas", default=0) if live else 0),
        "admission_plugins": tuple(
            AdmissionPluginArgs(
                name=p.name, disabled=p.disabled, config=p.config, kubeconfig_secret=p.kubeconfig_secret_name
            )
            for p in server.admission_plugins
        ),
        "audit_policy": spec.configurations.get((policy.name, "policy")) if policy else None,
        "audit_webhook_secret": audit_secret,
        "references_checksum": _checksum(spec, (audit_secret, *plugin_secrets, *mounted)),
    }


def _checksum(spec: GardenSpec, secret_names: Iterable[str | None]) -> str | Unknown:
    content = []
    for name in sorted(filter(None, secret_names)):
        for key, value in sorted(spec.secrets[name].values.items()):
            if value is UNKNOWN:
                return UNKNOWN
            content.append((name, key, value.get_secret_value()))
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _kube_apiserver(spec: GardenSpec, observed: Observed) -> KubeApiServerArgs:
    virtual = spec.garden.virtual_cluster
    server = virtual.kubernetes.api_server
    structured, webhook = server.structured_authentication, server.authentication.webhook
    authentication = spec.configurations.get((structured.config_map_name, "config.yaml")) if structured else None
    webhook_secret = webhook.kubeconfig_secret_name if webhook else None
    return KubeApiServerArgs(
        # The SNI certificate is left out of the checksum, since the server reloads it by itself.
        **_api_server(spec, observed, server, names.KUBE_APISERVER, [webhook_secret]),
        flags=server_flags.kube_apiserver_flags(server, virtual.domains[0], authentication),
        runtime_config=server.runtime_config,
        authentication_config=authentication,
        authentication_webhook_secret=webhook_secret,
        oidc_ca_bundle=server.oidc_config.ca_bundle if server.oidc_config else None,
        sni_secret=server.sni.secret_name if server.sni else None,
        sni_domain_patterns=server.sni.domain_patterns if server.sni else (),
    )


def _gardener(spec: GardenSpec, observed: Observed, record: GardenRecord) -> GardenerArgs:
    gardener = spec.garden.virtual_cluster.gardener
    admission = gardener.gardener_admission_controller
    manager, scheduler = gardener.gardener_controller_manager, gardener.gardener_scheduler
    defaulted_by_crd = has_current_shape(spec.document) and "gardener_scheduler" in gardener.model_fields_set
    return GardenerArgs(
        cluster_identity=gardener.cluster_identity,
        api_server=ApiServerArgs(
            **_api_server(spec, observed, gardener.api_server, names.GARDENER_APISERVER),
            flags=server_flags.gardener_apiserver_flags(gardener.api_server),
        ),
        admission_log_level=admission.log_level,
        resource_admission=_resource_admission(admission.resource_admission_configuration),
        controller_manager=ControllerArgs(log_level=manager.log_level, feature_gates=manager.feature_gates),
        project_quotas=tuple(
            q.model_dump(mode="json", by_alias=True, exclude_none=True) for q in manager.default_project_quotas
        ),
        scheduler=ControllerArgs(log_level=scheduler.log_level, feature_gates=scheduler.feature_gates),
        scheduler_strategy=scheduler.strategy or ("SameRegion" if defaulted_by_crd else "MinimalDistance"),
        seed_authorizer=record.seed_authorizer,
    )


def _resource_admission(configuration: ResourceAdmission | None) -> dict[str, Any] | None:
    if configuration is None:
        return None
    # The admission controller of v1.91 knows limits on size only.
    limits = tuple(limit.model_copy(update={"count": None}) for limit in configuration.limits if limit.size is not None)
    return configuration.model_copy(update={"limits": limits}).model_dump(mode="json", by_alias=True, exclude_none=True)


def _credentials(observed: Observed, keys: KeyPlan) -> Credentials:
    def bundle(ca: str) -> str | Unknown:
        content = observed.secret_data(keys.names[f"{ca}-bundle"], "bundle.crt")
        return UNKNOWN if content is None else base64.b64encode(content).decode()

    tokens = observed.secret_data(keys.names[STATIC_TOKEN], "static_tokens.csv")
    return Credentials(
        ca_bundles={ca: bundle(ca) for ca in (RUNTIME_CA, "ca", "ca-gardener")},
        health_check_token=UNKNOWN if tokens is None else SecretStr(tokens.decode().partition(",")[0]),
        kubeconfig=observed.kubeconfig or UNKNOWN,
    )
