"""The folder and the environment in which one Pulumi command runs."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from automation.driver.environment import ENGINE_DEFAULTS, ENGINE_SWITCHES, inherited
from automation.driver.scratch import Scratch
from automation.driver.settings import DriverSettings
from automation.tools.toolchain import Toolchain
from stacks.naming import PROJECT


@dataclass(frozen=True, kw_only=True)
class Workspace:
    binary: Path
    folder: Path
    environment: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Workspaces:
    settings: DriverSettings
    toolchain: Toolchain
    scratch: Scratch
    environ: Mapping[str, str] = field(repr=False)

    @contextlib.contextmanager
    def open(
        self,
        backend_variables: Mapping[str, str],
        stack: str | None = None,
        stack_settings: Mapping[str, str] | None = None,
        also_pass: Iterable[str] = (),
    ) -> Iterator[Workspace]:
        binary = self.toolchain.binary("pulumi")
        with self.scratch.folder() as folder:
            (folder / "Pulumi.yaml").write_text(json.dumps({"name": PROJECT, "runtime": "python"}))
            if stack_settings:
                (folder / f"Pulumi.{stack}.yaml").write_text(json.dumps(dict(stack_settings)))
            key_service = (stack_settings or {}).get("secretsprovider") or self.settings.secrets_provider or ""
            patterns = [*also_pass, *filter(None, map(str.strip, self.settings.pass_variables.split(",")))]
            variables = inherited(self.environ, [backend_variables["PULUMI_BACKEND_URL"], key_service], patterns)
            variables = {**ENGINE_DEFAULTS, **variables, **ENGINE_SWITCHES, **backend_variables, "TMPDIR": str(folder)}
            variables |= {"PULUMI_HOME": str(self._home(folder)), **self._kubeconfig(folder)}
            if passphrase := self.settings.read_passphrase():
                variables["PULUMI_CONFIG_PASSPHRASE"] = passphrase
            yield Workspace(binary=binary, folder=folder, environment=variables)

    def _home(self, folder: Path) -> Path:
        """The engine writes logs and workspace files here, so they go with the folder. Only plugins are shared."""
        home = folder / "home"
        home.mkdir()
        if (plugins := self.toolchain.pulumi_home / "plugins").is_dir():
            (home / "plugins").symlink_to(plugins)
        return home

    def _kubeconfig(self, folder: Path) -> dict[str, str]:
        paths = [str(Path(path).absolute()) for path in self.environ.get("KUBECONFIG", "").split(os.pathsep) if path]
        if self.settings.kube_context:
            # The first file that names a current context wins, so the choice need not be a provider input.
            choice = folder / "context.json"
            config = {"apiVersion": "v1", "kind": "Config", "current-context": self.settings.kube_context}
            choice.write_text(json.dumps(config))
            paths = [str(choice), *(paths or [str(Path.home() / ".kube/config")])]
        return {"KUBECONFIG": os.pathsep.join(paths)} if paths else {}
