"""What one command works with: the systems, the cluster and the driver, each made when it is first needed."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from automation.cli.output import usage_error
from stacks.errors import InputError
from stacks.kubernetes.cluster import Cluster
from stacks.kubernetes.kubeconfig import ambient_access
from stacks.manifests.collection import DEFAULT_NAMESPACE, Manifests, Root, collect
from stacks.manifests.reader import Reading, read_paths
from stacks.manifests.variables import read_env_file
from stacks.naming import DEFAULT_ENVIRONMENT, stack_name
from stacks.registry import load_systems
from stacks.system import AnySystem, Context, Mode

if TYPE_CHECKING:
    from automation.driver.driver import Driver
    from automation.driver.settings import DriverSettings


@dataclass
class Session:
    """Use it in a `with` block, which closes whatever was opened."""

    kube_context: str | None = None
    namespace: str | None = None
    environment: str = DEFAULT_ENVIRONMENT
    system_names: str | None = None
    ambient_credentials: bool = False
    _opened: ExitStack = field(default_factory=ExitStack, init=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def systems(self) -> list[AnySystem]:
        names = (self.system_names or "").replace(",", " ").split()
        return load_systems(dict.fromkeys(names) or None)

    @cached_property
    def cluster(self) -> Cluster | None:
        """None without a kubeconfig. Connecting sends no request."""
        from stacks.kubernetes.client import connect

        cluster = connect(self.kube_context)
        return cluster and self._opened.enter_context(cluster)

    def require_cluster(self) -> Cluster:
        if self.cluster is None:
            raise usage_error("this command needs a cluster, and no kubeconfig was found", "Set KUBECONFIG.")
        return self.cluster

    @cached_property
    def settings(self) -> "DriverSettings":
        from automation.driver.settings import DriverSettings

        return DriverSettings(kube_context=self.kube_context)

    @cached_property
    def driver(self) -> "Driver":
        from automation.driver.driver import Driver
        from automation.tools.toolchain import Toolchain

        driver = Driver(self.settings, Toolchain.default())
        self._opened.callback(driver.close)
        return driver

    @cached_property
    def default_namespace(self) -> str:
        if self.namespace:
            return self.namespace
        try:
            access = ambient_access(self.kube_context)
        except InputError:
            # A broken kubeconfig must not stop offline work. Live commands report it when they connect.
            if self.kube_context:
                raise
            return DEFAULT_NAMESPACE
        return access.namespace if access else DEFAULT_NAMESPACE

    def read(self, files: Sequence[Path] | None, env_file: Path | None = None) -> Manifests:
        """The manifests with their problems, which are not raised."""
        if not files:
            raise usage_error("no manifests were given", "Name a file or folder with -f.")
        return self.collect(read_paths(files, read_env_file(env_file) if env_file else None))

    def collect(self, reading: Reading) -> Manifests:
        manifests = collect(reading, self.systems, namespace=self.default_namespace)
        for document in (root.document for root in manifests.roots):
            if self.namespace and document.namespace not in ("", self.namespace):
                message = f"does not match --namespace {self.namespace}"
                manifests.problems.append(document.problem(("metadata", "namespace"), message, "Leave the option out."))
        return manifests

    def context(self, manifests: Manifests, root: Root, mode: Mode, *, deleting: bool = False) -> Context:
        cluster = None if mode is Mode.OFFLINE else self.cluster
        return Context(
            root=root.document,
            lookup=manifests.lookup(cluster),
            mode=mode,
            environment=self.environment,
            cluster=cluster,
            documents=manifests.in_order,
            named_for=root.ref,
            deleting=deleting,
            ambient_credentials=self.ambient_credentials,
        )

    def stack_of(self, root: Root) -> str:
        return stack_name(self.environment, root.ref)


def require_roots(manifests: Manifests) -> list[Root]:
    """The roots of manifests that have no problem. Finding none is a mistake, since the command would do nothing."""
    if not manifests.require_clean().roots:
        kinds = sorted({document.kind for document in manifests.documents.values()})
        found = f"only {', '.join(kinds)}" if kinds else "no objects"
        raise usage_error(f"the manifests hold nothing that becomes a stack: {found}", "Check the paths given with -f.")
    return manifests.roots
