"""The images of Gardener v1.91.0, by the names of its image vector."""

GARDENER_VERSION = "v1.91.0"

_RELEASES = "europe-docker.pkg.dev/gardener-project/releases"
_LOGGING_VERSION = "v0.55.6"


def default_images(kubernetes_version: str) -> dict[str, str]:
    gardener = ("apiserver", "admission-controller", "controller-manager", "scheduler", "resource-manager")
    autoscalers = ("vpa-admission-controller", "vpa-recommender", "vpa-updater")
    return {
        **{f"gardener-{name}": f"{_RELEASES}/gardener/{name}:{GARDENER_VERSION}" for name in gardener},
        **{name: f"registry.k8s.io/autoscaling/{name}:1.0.0" for name in autoscalers},
        "kube-apiserver": f"registry.k8s.io/kube-apiserver:v{kubernetes_version}",
        "kube-controller-manager": f"registry.k8s.io/kube-controller-manager:v{kubernetes_version}",
        "etcd-druid": f"{_RELEASES}/gardener/etcd-druid:v0.22.0",
        "hvpa-controller": f"{_RELEASES}/gardener/hvpa-controller:v0.15.0",
        "istio-istiod": "gcr.io/istio-release/pilot:1.19.8-distroless",
        "istio-proxy": "gcr.io/istio-release/proxyv2:1.19.8-distroless",
        "nginx-ingress-controller": "registry.k8s.io/ingress-nginx/controller-chroot:v1.9.6",
        "ingress-default-backend": f"{_RELEASES}/gardener/ingress-default-backend:0.19.0",
        "fluent-operator": f"{_RELEASES}/3rd/kubesphere/fluent-operator:v2.7.0",
        "fluent-bit": f"{_RELEASES}/3rd/kubesphere/fluent-bit:v2.2.2",
        "fluent-bit-plugin-installer": f"{_RELEASES}/gardener/fluent-bit-to-vali:{_LOGGING_VERSION}",
        "vali": f"{_RELEASES}/3rd/credativ/vali:v2.2.14",
        "vali-curator": f"{_RELEASES}/gardener/vali-curator:{_LOGGING_VERSION}",
        "tune2fs": f"{_RELEASES}/gardener/tune2fs:{_LOGGING_VERSION}",
        "prometheus-operator": "quay.io/prometheus-operator/prometheus-operator:v0.71.2",
        "configmap-reloader": "quay.io/prometheus-operator/prometheus-config-reloader:v0.72.0",
        "alertmanager": "quay.io/prometheus/alertmanager:v0.27.0",
        "kube-state-metrics": "registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.8.2",
        "gardener-metrics-exporter": f"{_RELEASES}/gardener/metrics-exporter:0.29.0",
        "plutono": f"{_RELEASES}/3rd/credativ/plutono:v7.5.29",
    }
