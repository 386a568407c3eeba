"""Fills the toolchain's folder. Whatever is there already is left alone."""

import enum
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from automation.tools import go_build, release, versions
from automation.tools.commands import InstallError, run
from automation.tools.conda import conda_prefix, install_packages
from automation.tools.files import install_once
from automation.tools.toolchain import Toolchain

_SERVERS = ("etcd", "etcdctl", "kube-apiserver", "kube-controller-manager", "kubectl")


class Part(enum.StrEnum):
    ENGINE = "engine"
    PROVIDERS = "providers"
    SANDBOX = "sandbox"


class Origin(enum.StrEnum):
    RELEASE = "release"
    SOURCE = "source"


@dataclass(frozen=True, kw_only=True)
class Installer:
    toolchain: Toolchain
    origin: Origin = Origin.RELEASE
    releases_url: str = release.RELEASES_URL
    report: Callable[[str], None] = lambda _: None

    def install(self, parts: Collection[Part]) -> None:
        if Part.SANDBOX in parts:
            self._servers()
        # Every other part is of no use without the engine, which also installs the plugins.
        engine = install_once(self.toolchain.root / "packages" / f"pulumi-{versions.ENGINE_VERSION}", self._fill_engine)
        self._link(engine, release.ENGINE_FILES)
        if Part.SANDBOX in parts or Part.PROVIDERS in parts:
            install_once(self._plugin("kubernetes", versions.KUBERNETES_PROVIDER_VERSION), self._fill_kubernetes)
        if Part.PROVIDERS in parts:
            self._cloud_providers()

    def _servers(self) -> None:
        if not all((self.toolchain.bin_dir / name).exists() for name in _SERVERS):
            self.report(f"Installing Kubernetes {versions.KUBERNETES_VERSION} and etcd {versions.ETCD_VERSION}")
        kubernetes = (f"kubernetes-{side}={versions.KUBERNETES_VERSION}" for side in ("server", "client"))
        self._link(conda_prefix(self.toolchain, *kubernetes, f"etcd={versions.ETCD_VERSION}") / "bin", _SERVERS)

    def _fill_engine(self, folder: Path) -> None:
        if self._first_choice(lambda: self._released_engine(folder)):
            return
        self.report(f"Building Pulumi {versions.ENGINE_VERSION} from source, which can take a quarter of an hour")
        go_build.build_engine(self.toolchain, folder / "pulumi")
        with tempfile.TemporaryDirectory() as prefix:
            install_packages([f"pulumi-sdk-python={versions.LANGUAGE_HOST_VERSION}"], Path(prefix), dependencies=False)
            for name in release.ENGINE_FILES[1:]:
                shutil.copy(Path(prefix) / "bin" / name, folder)

    def _released_engine(self, folder: Path) -> None:
        if existing := release.engine_on_path():
            self.report(f"Copying the Pulumi in {existing}")
            for name in release.ENGINE_FILES:
                shutil.copy(existing / name, folder)
            return
        version, platform = versions.ENGINE_VERSION, release.this_platform()
        if platform not in versions.ENGINE_CHECKSUMS:
            raise InstallError(f"No checksum is pinned for Pulumi on {platform}")
        self.report(f"Downloading Pulumi {version}")
        url = f"{self.releases_url}/v{version}/pulumi-v{version}-{platform}.tar.gz"
        release.download_engine(url, versions.ENGINE_CHECKSUMS[platform], folder, self.report)

    def _fill_kubernetes(self, folder: Path) -> None:
        if not self._first_choice(lambda: self._released_plugin(folder)):
            self.report("Building the Kubernetes provider from source, which can take a quarter of an hour")
            go_build.build_kubernetes_provider(self.toolchain, folder / "pulumi-resource-kubernetes")

    def _cloud_providers(self) -> None:
        if self.origin is Origin.SOURCE:
            self.report("Leaving out the Alicloud and Azure providers: they are not built from source")
            return
        for name, version in versions.CLOUD_PROVIDER_VERSIONS.items():
            try:
                install_once(self._plugin(name, version), self._released_plugin)
            except InstallError as error:
                raise InstallError(f"{error}\nThe sandbox works without it: use `--only sandbox`.") from None

    def _released_plugin(self, folder: Path) -> None:
        name, _, version = folder.name.removeprefix("resource-").rpartition("-v")
        self.report(f"Downloading the {name} provider {version}")
        with tempfile.TemporaryDirectory() as home:
            variables = {
                "PULUMI_HOME": home,
                "PULUMI_BACKEND_URL": f"file://{home}",
                "PULUMI_SKIP_UPDATE_CHECK": "true",
            }
            run(
                self.toolchain.binary("pulumi"),
                "plugin",
                "install",
                "resource",
                name,
                version,
                cwd=Path(home),
                **variables,
            )
            shutil.copytree(Path(home) / "plugins" / folder.name, folder, dirs_exist_ok=True)

    def _first_choice(self, install: Callable[[], None]) -> bool:
        if self.origin is Origin.SOURCE:
            return False
        try:
            install()
        except release.ChecksumError:
            raise
        except InstallError as error:
            self.report(str(error))
            return False
        return True

    def _plugin(self, name: str, version: str) -> Path:
        return self.toolchain.pulumi_home / "plugins" / f"resource-{name}-v{version}"

    def _link(self, folder: Path, names: Iterable[str]) -> None:
        self.toolchain.bin_dir.mkdir(exist_ok=True)
        for name in names:
            link, target = self.toolchain.bin_dir / name, os.path.relpath(folder / name, self.toolchain.bin_dir)
            if not link.is_symlink() or str(link.readlink()) != target:
                # Renamed into place, since a running controller may be about to start it.
                fresh = link.with_name(f".{name}.{os.getpid()}")
                fresh.symlink_to(target)
                fresh.replace(link)
