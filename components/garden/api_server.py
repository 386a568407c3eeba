"""What kube-apiserver and gardener-apiserver have in common: storage, TLS, encryption, audit and admission."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from components.garden.args import AdmissionPluginArgs, ApiServerArgs, Manifest
from components.garden.names import etcd_url
from components.garden.objects import config_map, flags, name_of
from components.garden.workload import Mount, config_mount, scratch_mount, secret_mount

CIPHER_SUITES = ",".join(
    (
        "TLS_AES_128_GCM_SHA256",
        "TLS_AES_256_GCM_SHA384",
        "TLS_CHACHA20_POLY1305_SHA256",
        "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
        "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
        "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
        "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
        "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
    )
)
_NO_AUDIT = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}
_ADMISSION_DIRECTORY = "/etc/kubernetes/admission"
_CONFIG_VERSION = "apiserver.config.k8s.io/v1"


@dataclass
class Wiring:
    """Collects a server's flags with the files that they name, so that no flag can name a file that is not mounted."""

    args: list[str] = field(default_factory=list)
    mounts: list[Mount] = field(default_factory=list)
    config_maps: list[Manifest] = field(default_factory=list)

    def set(self, **values: object) -> None:
        self.args.extend(flags(**values))

    def secret(self, volume: str, directory: str, secret: str, **files: str) -> None:
        """Mounts a Secret, and points each flag at one of its keys."""
        self.mounts.append(secret_mount(volume, directory, secret))
        self.set(**{flag: f"{directory}/{key}" for flag, key in files.items()})

    def config(self, prefix: str, volume: str, directory: str, content: Mapping[str, Any], **files: str) -> None:
        self.config_maps.append(config_map(prefix, content))
        self.mounts.append(config_mount(volume, directory, name_of(self.config_maps[-1])))
        self.set(**{flag: f"{directory}/{key}" for flag, key in files.items()})


def wire_api_server(
    server: str, args: ApiServerArgs, secrets: Mapping[str, str], default_plugins: Sequence[str] = ()
) -> Wiring:
    """`server` is `kube-apiserver` or `gardener-apiserver`."""
    wiring = Wiring(args=list(args.flags))
    wiring.set(
        etcd_servers=etcd_url("main"),
        http2_max_streams_per_connection=1000,
        livez_grace_period="1m",
        profiling=False,
        shutdown_delay_duration="15s",
        tls_cipher_suites=CIPHER_SUITES,
    )
    wiring.secret("ca-etcd", "/srv/kubernetes/etcd/ca", secrets["ca-etcd-bundle"], etcd_cafile="bundle.crt")
    wiring.secret(
        "etcd-client",
        "/srv/kubernetes/etcd/client",
        secrets["etcd-client"],
        etcd_certfile="tls.crt",
        etcd_keyfile="tls.key",
    )
    wiring.secret(
        "server", "/srv/kubernetes/apiserver", secrets[server], tls_cert_file="tls.crt", tls_private_key_file="tls.key"
    )
    wiring.secret(
        "etcd-encryption-secret",
        "/etc/kubernetes/etcd-encryption-secret",
        secrets[f"{server}-etcd-encryption-configuration"],
        encryption_provider_config="encryption-configuration.yaml",
    )
    _wire_audit(wiring, server, args)
    _wire_admission(wiring, server, args.admission_plugins, default_plugins)
    return wiring


def _wire_audit(wiring: Wiring, server: str, args: ApiServerArgs) -> None:
    wiring.config(
        f"{server}-audit-policy",
        "audit-policy-config",
        "/etc/kubernetes/audit",
        {"audit-policy.yaml": args.audit_policy or _NO_AUDIT},
        audit_policy_file="audit-policy.yaml",
    )
    if args.audit_webhook_secret:
        wiring.secret(
            "audit-webhook-kubeconfig",
            "/etc/kubernetes/webhook/audit",
            args.audit_webhook_secret,
            audit_webhook_config_file="kubeconfig",
        )
    else:
        wiring.mounts.append(scratch_mount("audit-log", "/tmp/audit"))
        wiring.set(audit_log_path="/tmp/audit/audit.log", audit_log_maxsize=100, audit_log_maxbackup=5)


def _wire_admission(
    wiring: Wiring, server: str, plugins: Sequence[AdmissionPluginArgs], defaults: Sequence[str]
) -> None:
    disabled = [plugin.name for plugin in plugins if plugin.disabled]
    enabled = [name for name in dict.fromkeys((*defaults, *(p.name for p in plugins))) if name not in disabled]
    wiring.set(enable_admission_plugins=",".join(enabled) or None, disable_admission_plugins=",".join(disabled) or None)
    files: Manifest = {}
    entries = []
    for index, plugin in enumerate(plugins):
        config = plugin.config
        if plugin.kubeconfig_secret and not plugin.disabled:
            directory = f"/etc/kubernetes/plugin-kubeconfigs/{plugin.name.lower()}"
            wiring.secret(f"plugin-kubeconfig-{index}", directory, plugin.kubeconfig_secret)
            config = _with_kubeconfig(plugin, f"{directory}/kubeconfig")
        if config and not plugin.disabled:
            file = f"{plugin.name.lower()}.yaml"
            files[file] = dict(config)
            entries.append({"name": plugin.name, "path": f"{_ADMISSION_DIRECTORY}/{file}"})
    index_file = "admission-configuration.yaml"
    files[index_file] = {"apiVersion": _CONFIG_VERSION, "kind": "AdmissionConfiguration", "plugins": entries}
    wiring.config(
        f"{server}-admission-config",
        "admission-config",
        _ADMISSION_DIRECTORY,
        files,
        admission_control_config_file=index_file,
    )


def _with_kubeconfig(plugin: AdmissionPluginArgs, path: str) -> Mapping[str, Any] | None:
    config = plugin.config or {}
    if plugin.name == "ImagePolicyWebhook":
        return {**config, "imagePolicy": {**(config.get("imagePolicy") or {}), "kubeConfigFile": path}}
    if plugin.name in ("MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"):
        return {
            "apiVersion": _CONFIG_VERSION,
            "kind": "WebhookAdmissionConfiguration",
            **config,
            "kubeConfigFile": path,
        }
    return plugin.config
