"""The four health conditions."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from automation.runtime.conditions import Condition, timestamp
from automation.runtime.run import Run
from stacks.garden import access, health
from stacks.garden.models import GardenModel
from stacks.garden.secrets.inventory import Inventory
from stacks.garden.settings import GardenSettings
from stacks.garden.spec import HVPA_ANNOTATION, OBSERVABILITY_ANNOTATION
from stacks.kubernetes.cluster import ClusterError

PROGRESSING = "Progressing"


def health_conditions(run: Run, garden: GardenModel, settings: GardenSettings) -> list[Condition]:
    workloads = health.read_workloads(run.cluster)
    annotations = run.root.annotations
    runtime = [*health.RUNTIME_ESSENTIALS, *health.INGRESS]
    runtime += health.VPA if garden.runtime_cluster.vpa else ()
    runtime += health.HVPA if annotations.get(HVPA_ANNOTATION) == "true" else ()
    observability = () if annotations.get(OBSERVABILITY_ANNOTATION) == "false" else health.OBSERVABILITY
    checks = {
        "VirtualGardenAPIServerAvailable": (_api_server_troubles(run, garden, settings), "HealthzRequest"),
        "RuntimeComponentsHealthy": (health.troubles(workloads, runtime), "RuntimeComponents"),
        "VirtualComponentsHealthy": (health.troubles(workloads, health.VIRTUAL_ESSENTIALS), "VirtualComponents"),
        "ObservabilityComponentsHealthy": (health.troubles(workloads, observability), "ObservabilityComponents"),
    }
    stored = {condition["type"]: condition for condition in run.root.get("status", "conditions", default=[])}
    threshold = timedelta(seconds=settings.condition_threshold_seconds)
    return [
        next_condition(name, subject, troubles, stored.get(name, {}), run.clock(), threshold)
        for name, (troubles, subject) in checks.items()
    ]


def next_condition(
    name: str, subject: str, troubles: Sequence[str], stored: Mapping[str, Any], now: datetime, threshold: timedelta
) -> Condition:
    """A check that used to pass is Progressing until it has failed for `threshold`."""
    was = stored.get("status")
    since = datetime.fromisoformat(stored["lastTransitionTime"]) if was == PROGRESSING else now
    tolerated = was in ("True", PROGRESSING) and now - since < threshold
    status = "True" if not troubles else PROGRESSING if tolerated else "False"
    outcomes = ("Succeeded", "Failed") if subject == "HealthzRequest" else ("Running", "Unhealthy")
    reason, message = f"{subject}{outcomes[bool(troubles)]}", f"{'. '.join(troubles) or 'Every check passes'}."
    updated = stored.get("lastUpdateTime") if (was, stored.get("message")) == (status, message) else None
    extra = {"lastUpdateTime": updated or timestamp(now)}
    return Condition(type=name, status=status, reason=reason, message=message, extra=extra)


def _api_server_troubles(run: Run, garden: GardenModel, settings: GardenSettings) -> list[str]:
    kubeconfig = access.admin_kubeconfig(Inventory.read(run.cluster), settings, garden.virtual_cluster.domains[0])
    if kubeconfig is None:
        return ["The virtual cluster has no keys yet"]
    with access.connect(kubeconfig, timeout_seconds=10) as virtual:
        try:
            virtual.request("GET", "/healthz")
        except ClusterError as error:
            return [error.message.rstrip(".")]
    return []
