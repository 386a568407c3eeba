"""The flags that a Garden's settings come to."""

from components.garden.names import etcd_url
from components.garden.objects import flags, switches
from stacks.garden.access import external_server
from stacks.garden.server_models import ApiServer, GardenerApiServer, KubeApiServer, KubeControllerManager, Oidc
from stacks.manifests.yaml_text import load_value


def kube_apiserver_flags(server: KubeApiServer, domain: str, authentication_config: str | None) -> tuple[str, ...]:
    accounts = server.service_account_config
    # Tokens from before a custom issuer was set have to stay valid.
    issuers = (
        (accounts.issuer, *accounts.accepted_issuers)
        if accounts.issuer
        else (external_server(domain), *accounts.accepted_issuers)
    )
    in_events_etcd = dict.fromkeys(("/events", *(f"{r.group}/{r.resource}" for r in server.resources_in_events_etcd)))
    # The API server refuses to start if both the flag and the file say whether anonymous requests are allowed.
    configured_in_file = "anonymous" in (load_value(authentication_config) if authentication_config else {})
    webhook = server.authentication.webhook
    return (
        *_shared_flags(server),
        *(f"--service-account-issuer={issuer}" for issuer in dict.fromkeys((*issuers, external_server(domain)))),
        *flags(
            anonymous_auth=None if configured_in_file else server.enable_anonymous_authentication,
            api_audiences=",".join(dict.fromkeys((*server.api_audiences, "gardener"))),
            authentication_token_webhook_cache_ttl=webhook and webhook.cache_ttl,
            authentication_token_webhook_version=webhook and webhook.version,
            default_not_ready_toleration_seconds=server.default_not_ready_toleration_seconds,
            default_unreachable_toleration_seconds=server.default_unreachable_toleration_seconds,
            etcd_servers_overrides=",".join(f"{resource}#{etcd_url('events')}" for resource in in_events_etcd),
            event_ttl=server.event_ttl,
            service_account_extend_token_expiration=accounts.extend_token_expiration,
            service_account_max_token_expiration=accounts.max_token_expiration,
            tls_min_version=server.tls_min_version,
        ),
        *(_oidc_flags(server.oidc_config) if server.oidc_config else ()),
    )


def gardener_apiserver_flags(server: GardenerApiServer) -> tuple[str, ...]:
    own = flags(
        goaway_chance=server.go_away_chance,
        shoot_admin_kubeconfig_max_expiration=server.shoot_admin_kubeconfig_max_expiration,
    )
    return (*_shared_flags(server), *own)


def controller_manager_flags(manager: KubeControllerManager) -> tuple[str, ...]:
    gates = switches(manager.feature_gates)
    return tuple(flags(cluster_signing_duration=manager.certificate_signing_duration, feature_gates=gates))


def _shared_flags(server: ApiServer) -> list[str]:
    caches = server.watch_cache_sizes
    sizes = [f"{size.resource}.{size.api_group}".rstrip(".") + f"#{size.size}" for size in caches.resources]
    access_log, audit = server.logging.http_access_verbosity, server.audit_webhook
    return flags(
        audit_webhook_batch_max_size=audit and audit.batch_max_size,
        audit_webhook_version=audit and audit.version,
        default_watch_cache_size=caches.default,
        watch_cache_sizes=",".join(sizes) or None,
        feature_gates=switches(server.feature_gates),
        max_requests_inflight=server.requests.max_non_mutating_inflight,
        max_mutating_requests_inflight=server.requests.max_mutating_inflight,
        v=server.logging.verbosity,
        vmodule=None if access_log is None else f"httplog={access_log}",
    )


def _oidc_flags(oidc: Oidc) -> list[str]:
    return [
        *flags(
            oidc_issuer_url=oidc.issuer_url,
            oidc_client_id=oidc.client_id,
            oidc_groups_claim=oidc.groups_claim,
            oidc_groups_prefix=oidc.groups_prefix,
            oidc_signing_algs=",".join(oidc.signing_algs) or None,
            oidc_username_claim=oidc.username_claim,
            oidc_username_prefix=oidc.username_prefix,
        ),
        *(f"--oidc-required-claim={claim}={value}" for claim, value in sorted(oidc.required_claims.items())),
    ]
