"""`stackwright controller`."""

import signal
import socket
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

import structlog
import typer

from automation.cli.options import Environment, KubeContext, Systems
from automation.cli.output import ExitCode, usage_error
from automation.cli.session import Session
from automation.controllers.registry import load_controller
from automation.driver.driver import Driver
from automation.runtime.election import Election
from automation.runtime.health import serve_probes
from automation.runtime.informers import CRDS
from automation.runtime.logs import configure_logging
from automation.runtime.manager import Manager
from automation.runtime.pods import PodRoster
from automation.runtime.settings import RuntimeSettings
from automation.tools.toolchain import Toolchain
from stacks.errors import StackwrightError
from stacks.kubernetes.client import KubernetesCluster, connect
from stacks.kubernetes.cluster import ClusterError
from stacks.naming import DEFAULT_ENVIRONMENT

log = structlog.get_logger()


def controller(
    systems: Systems = None,
    environment: Environment = DEFAULT_ENVIRONMENT,
    kube_context: KubeContext = None,
    watch_namespace: Annotated[str | None, typer.Option(help="Reconcile only this namespace.")] = None,
    watch_label_selector: Annotated[
        str | None, typer.Option(help="Reconcile only the objects with these labels: one shard.")
    ] = None,
    leader_elect: Annotated[bool | None, typer.Option(help="Work only while holding the shard's Lease.")] = None,
    hold_deletions: Annotated[bool | None, typer.Option(help="Hold each object's deletion for approval.")] = None,
    preview_only: Annotated[bool | None, typer.Option(help="Report each plan in an Event and change nothing.")] = None,
    http_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve /healthz, /readyz and /metrics here.")
    ] = None,
) -> None:
    """Run the operator.

    Each option is also a `STACKWRIGHT_*` variable. SIGTERM lets the runs finish, and a second one cancels them.
    """
    options = {
        "environment": environment,
        "watch_namespace": watch_namespace,
        "watch_label_selector": watch_label_selector,
        "leader_elect": leader_elect,
        "hold_deletions": hold_deletions,
        "preview_only": preview_only,
        "http_address": http_address,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    settings = RuntimeSettings(**given)
    configure_logging(settings)
    with Session(kube_context=kube_context, system_names=systems) as session, ExitStack() as opened:
        manager = _build(session, settings, opened)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: manager.stop())
        try:
            manager.run()
        except StackwrightError as error:
            log.error("exiting", reason=error.code, error=str(error))
            raise typer.Exit(ExitCode.FAILED) from None


def _build(session: Session, settings: RuntimeSettings, opened: ExitStack) -> Manager:
    controllers = [load_controller(system) for system in session.systems]
    cluster = connect(session.kube_context)
    if cluster is None:
        raise usage_error("the controller needs a cluster, and no kubeconfig was found", "Set KUBECONFIG.")
    opened.enter_context(cluster)
    # A cluster that cannot be reached, like a missing engine below, is one error now and not one for each object.
    cluster.identifier()
    _check_selector(cluster, settings.watch_label_selector)

    namespace = settings.pod_namespace or cluster.default_namespace
    roster = PodRoster(cluster, namespace, settings.installation)
    # A lock names its holder's host, so only a Pod whose host name is its own name can be looked for later.
    if settings.pod_name == socket.gethostname():
        roster.enrol(socket.gethostname())
    toolchain = Toolchain.default()
    toolchain.binary("pulumi")
    if not (session.settings.fingerprint_key or session.settings.read_passphrase()):
        log.warning("no passphrase and no STACKWRIGHT_FINGERPRINT_KEY, so each restart refreshes every stack")
    driver = Driver(session.settings, toolchain, holder_is_gone=roster.holder_is_gone)
    opened.callback(driver.close)

    election = None
    if settings.leader_elect:
        # Connections of its own, with a time limit that leaves room for several tries before the deadline.
        lease_client = KubernetesCluster(cluster.access, timeout_seconds=settings.lease_renew_deadline_seconds / 3)
        election = Election(opened.enter_context(lease_client), settings, namespace)
    manager = Manager(controllers, cluster, driver, settings, election=election)
    if settings.http_address:
        probes = serve_probes(
            settings.http_address,
            manager.metrics.registry,
            healthy=manager.health_trouble,
            ready=manager.readiness_trouble,
        )
        log.info("serving probes and metrics", port=opened.enter_context(probes))
    return manager


def _check_selector(cluster: KubernetesCluster, selector: str) -> None:
    """The API server is the judge of the syntax, and would otherwise refuse every watch for ever."""
    if not selector:
        return
    try:
        next(cluster.pages(replace(CRDS, labels=selector)))
    except ClusterError as error:
        if error.status == 400:
            raise usage_error(f"--watch-label-selector is not valid: {error}") from None
